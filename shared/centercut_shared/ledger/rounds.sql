-- name: failed_records
-- Not those that are corrected or erased; and those that were skipped ($4) only if they are named. Up to $7 of them.
-- $8 is failed or returned.
SELECT ARRAY(
    SELECT seq FROM outcomes o
    WHERE execution_id = $1 AND state <> 'succeeded' AND state = $8 AND NOT moved AND erased IS NULL
      AND ($2::text[] IS NULL OR error_code = ANY($2))
      AND ($3::integer[] IS NULL OR seq = ANY($3))
      AND ($2 IS NOT NULL OR $3 IS NOT NULL OR error_code IS DISTINCT FROM $4)
      -- As `Verdict.may_be_pending`, unless it was an operator who set the record to failed ($6).
      AND ($5 OR state = 'returned' OR by_rule OR error_code = $6 OR coalesce(http_status, 0) NOT BETWEEN 200 AND 299)
      AND (SELECT true FROM corrections
           WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = $1) AND seq = o.seq) IS NULL
    ORDER BY seq LIMIT $7
);

-- name: failure_codes
SELECT error_code FROM current_tallies
WHERE execution_id = $1 AND state = 'failed' AND NOT moved
GROUP BY error_code HAVING sum(records) > 0;

-- name: later_rounds
-- Of this acceptance, and of the job's later ones that have the same key.
SELECT e.id, e.acceptance_id, e.status IN ('running', 'stopping') OR a.purged_at IS NOT NULL AS is_unknown
FROM acceptances own
JOIN acceptances a ON a.job_id = own.job_id AND a.sequence_key = own.sequence_key
JOIN executions e ON e.acceptance_id = a.id
WHERE own.id = $1 AND a.acceptance_no >= own.acceptance_no;

-- name: out_of_order
-- Of the chosen records, those whose key has gone past them or may have, in rounds $3 of their own
-- acceptance or any other of $4; and those that would pass an earlier failure which still holds their key.
WITH failures AS MATERIALIZED (
    SELECT seq, key, seq = ANY($2::integer[]) AS is_chosen, holds AND NOT moved AS holds
    FROM outcomes WHERE execution_id = $1 AND state IN ('failed', 'returned')
), applied AS (
    -- An erased record has only the hash of its key left.
    SELECT erased_key(key) AS hashed, max(CASE WHEN execution_id = ANY($3::bigint[]) THEN seq ELSE 2147483647 END) AS last_seq
    FROM (
        SELECT execution_id, seq, key FROM records
        WHERE execution_id = ANY($4::bigint[]) AND (execution_id <> $1 OR seq <> ALL($2))
          AND key IN (SELECT unnest(ARRAY[key, erased_key(key)]) FROM failures WHERE is_chosen)
        OFFSET 0
    ) r
    WHERE (SELECT state FROM outcomes WHERE execution_id = r.execution_id AND seq = r.seq)
          IN ('succeeded', 'accepted', 'in_doubt')
    GROUP BY 1
), left_behind AS (
    SELECT key, min(seq) AS first_seq FROM failures WHERE holds AND NOT is_chosen GROUP BY key
)
SELECT coalesce(array_agg(f.seq ORDER BY f.seq), '{}')
FROM failures f LEFT JOIN left_behind USING (key) LEFT JOIN applied ON hashed = erased_key(f.key)
WHERE is_chosen AND (last_seq > f.seq OR first_seq < f.seq);

-- name: held_behind
WITH holders AS (
    SELECT key, min(seq) AS seq FROM outcomes
    WHERE execution_id = $1 AND state = 'failed' AND holds AND seq = ANY($2)
    GROUP BY key
)
SELECT o.seq FROM outcomes o JOIN holders h ON h.key = o.key AND h.seq < o.seq
WHERE o.execution_id = $1 AND o.state = 'held' AND NOT o.moved

-- name: next_round_no
SELECT max(round_no) + 1 FROM executions WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = $1);

-- name: create_round
-- Makes round $5, or adds to it. The copies come from round 1: later rounds may give one key different lanes.
WITH moving AS (
    SELECT unnest($2::integer[]) AS seq
    UNION ALL
    ({held_behind})
), moved AS (
    -- By address, and so in one pass: a join that outgrows its memory would go over the table many times.
    UPDATE outcomes SET moved = true
    WHERE ctid = ANY(ARRAY(SELECT (SELECT ctid FROM outcomes WHERE execution_id = $1 AND seq = m.seq) FROM moving m))
      AND state::text = ANY($4::text[]) AND NOT moved
    RETURNING seq, amount
), round AS (
    INSERT INTO executions AS made (acceptance_id, job_id, round_no, total, amount, registered_automatically)
    SELECT e.acceptance_id, e.job_id, $5, (SELECT count(*) FROM moved), (SELECT sum(amount) FROM moved), $3
    FROM executions e WHERE e.id = $1
    ON CONFLICT (acceptance_id, round_no) DO UPDATE
    SET total = made.total + excluded.total, amount = made.amount + excluded.amount
    RETURNING id, acceptance_id
), first_round AS MATERIALIZED (
    SELECT id FROM executions WHERE acceptance_id = (SELECT acceptance_id FROM round) AND round_no = 1
), copied AS (
    INSERT INTO records (execution_id, seq, lane, key, amount, body)
    -- The LIMIT keeps it a look-up for each record, whatever the statistics say.
    SELECT (SELECT id FROM round), r.* FROM (SELECT seq FROM moved ORDER BY seq) m, LATERAL (
        SELECT seq, lane, key, amount, body FROM records
        WHERE execution_id = (SELECT id FROM first_round) AND seq = m.seq LIMIT 1
    ) r
)
SELECT id FROM round;

-- name: fold
-- Every transaction below the snapshot's xmin had ended, so none of its deltas is left.
WITH deltas AS (
    DELETE FROM tally_deltas
    WHERE execution_id = $1 AND written_by >= coalesce((SELECT * FROM folded_below($1)), '0')
    RETURNING *
), folded AS (
    INSERT INTO tallies AS t
    SELECT execution_id, state, moved, node, error_code,
           sum(records), sum(amount), sum(calls), sum(call_us), max(longest_call_us)
    FROM deltas
    GROUP BY execution_id, state, moved, node, error_code
    ON CONFLICT (execution_id, state, moved, node, error_code) DO UPDATE
    SET records = t.records + excluded.records, amount = t.amount + excluded.amount,
        calls = t.calls + excluded.calls, call_us = t.call_us + excluded.call_us,
        longest_call_us = greatest(t.longest_call_us, excluded.longest_call_us)
), of_corrections AS (
    DELETE FROM correction_tallies WHERE present_id = (SELECT acceptance_id FROM executions WHERE id = $1)
    RETURNING *
), merged AS (
    INSERT INTO correction_tallies (
        acceptance_id, own_execution_id, successor_id, present_id, part, state, error_code, records, amount)
    SELECT acceptance_id, own_execution_id, successor_id, present_id, part, state, error_code, sum(records), sum(amount)
    FROM of_corrections GROUP BY 1, 2, 3, 4, 5, 6, 7 HAVING sum(records) <> 0 OR sum(amount) <> 0
)
SELECT pg_snapshot_xmin(pg_current_snapshot());

-- name: is_driven
SELECT status IN ('running', 'stopping') FROM executions WHERE id = $1;
