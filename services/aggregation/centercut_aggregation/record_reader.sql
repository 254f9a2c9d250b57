-- name: walk_indexes
-- Statistics do not know a new execution, so the planner expects one row of it, and would as soon
-- read and sort all of them for each batch.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_sort = off;

-- name: every_seq
-- $1 is the rounds' execution ids, oldest first. The first has every record that the others have.
-- $2 is the stored states to look among.
SELECT seq FROM records
WHERE $2::text[] IS NOT NULL AND execution_id = ($1::bigint[])[1] AND seq > $3 ORDER BY seq LIMIT $4

-- name: unsuccessful_seqs
-- The state is written as a range so that only outcomes_unsuccessful can give the order. With
-- `state =`, the primary key can too, by way of every success.
SELECT DISTINCT found.seq
FROM unnest($1::bigint[]) AS rounds (id),
     unnest(array_replace($2::text[], 'pending', 'waiting')::outcome_state[]) AS wanted (state),
LATERAL (
    SELECT o.seq FROM outcomes o
    WHERE o.execution_id = rounds.id AND o.state <> 'succeeded'
      AND (o.state, o.seq) > (wanted.state, $3) AND o.state <= wanted.state
    ORDER BY o.state, o.seq LIMIT $4
) found
ORDER BY found.seq LIMIT $4

-- name: sent_seqs
-- For successes without pending records. A record of a later round has been moved out of the first.
SELECT seq FROM outcomes
WHERE execution_id = ($1::bigint[])[1] AND seq > $3 AND (moved OR state::text = ANY($2::text[]))
ORDER BY seq LIMIT $4

-- name: unsent_seqs
-- With the unsuccessful ones, the records that may be pending. Those are in the last round, and either wait
-- or lie ahead of their lane's cursor. A place is a seq, with the lane of a sequential job in its upper half.
WITH known AS MATERIALIZED (
    {unsuccessful_seqs}
), round AS MATERIALIZED (
    SELECT id, (SELECT sequence_key IS NOT NULL FROM acceptances WHERE id = acceptance_id) AS by_key
    FROM executions WHERE id = ($1::bigint[])[cardinality($1::bigint[])]
), ahead AS MATERIALIZED (
    SELECT min(cursor) AS after, max(CASE WHEN by_key THEN 2147483647 ELSE lane END) AS last,
           range_agg(CASE WHEN by_key THEN int8range(lane::bigint << 32 | cursor, (lane + 1::bigint) << 32, '()')
                          ELSE int8range(cursor, lane, '(]') END) AS places
    FROM round, LATERAL (
        SELECT lane, cursor FROM lanes
        WHERE execution_id = round.id AND lane > CASE WHEN by_key THEN -1 ELSE $3 END AND remaining > 0
        OFFSET 0
    ) open_lanes
    HAVING (SELECT true FROM lanes WHERE execution_id = (SELECT id FROM round) LIMIT 1)
    UNION ALL
    SELECT 0, 2147483647, '{{(,)}}'
    WHERE (SELECT true FROM lanes WHERE execution_id = (SELECT id FROM round) LIMIT 1) IS NULL
)
SELECT seq FROM known
UNION (
    SELECT seq FROM records
    WHERE execution_id = (SELECT id FROM round) AND seq > (SELECT greatest(after, $3) FROM ahead WHERE last > $3)
      -- Past a full batch of the others, the look would only be repeated.
      AND seq <= (SELECT least(last, (SELECT max(seq) FROM known HAVING count(*) = $4)) FROM ahead)
      AND (coalesce(lane, 0)::bigint << 32 | seq) <@ (SELECT places FROM ahead)
    ORDER BY seq LIMIT $4
)
ORDER BY seq LIMIT $4

-- name: with_corrected_seqs
-- Whatever their own state, since they have that of their corrections. $6 is the acceptance.
SELECT seq FROM ({candidates}) own
UNION (SELECT seq FROM corrected_records WHERE acceptance_id = $6 AND seq > $3 ORDER BY seq LIMIT $4)
ORDER BY seq LIMIT $4

-- name: lines
-- What an export says of each of these records. They begin with seq and execution_id, and also have:
--   own_body;
--   status, of their round, or null for the states of a single round, which have no skipped or cancelled;
--   corrected_of, their acceptance, or null if it has no corrections;
--   follows, if a corrected record is to show its correction.
-- `formats.py` takes the columns by position. LIMIT 1 keeps the join an index look-up, and
-- octet_length does not read a long value.
SELECT coalesce(p.state, CASE WHEN r.status IS NULL THEN coalesce(nullif(o.state, 'waiting')::text, 'pending')
                              ELSE state_name(o.state, o.error_code, r.status) END) AS state,
       coalesce(p.error_code, o.error_code) AS error_code, o.http_status, o.node,
       o.response, coalesce(o.moved, false) AS moved, o.at, n.notes, o.captured::text, c.corrected_in,
       coalesce(p.body, r.own_body) AS body, r.*,
       octet_length(coalesce(p.body, r.own_body)) + coalesce(octet_length(o.response), 0)
           + coalesce(octet_length(n.notes), 0) + coalesce(octet_length(o.captured::text), 0) AS bytes
FROM ({records}) r
LEFT JOIN LATERAL (
    SELECT corrected_in FROM corrected_records
    WHERE r.corrected_of IS NOT NULL AND acceptance_id = r.corrected_of AND seq = r.seq LIMIT 1
) c ON true
LEFT JOIN LATERAL (
    SELECT *, (SELECT body FROM records WHERE execution_id = now.execution_id AND seq = now.seq)
    FROM present_record(r.corrected_of, r.seq) now WHERE r.follows AND c.corrected_in IS NOT NULL LIMIT 1
) p ON true
LEFT JOIN LATERAL (
    SELECT * FROM outcomes
    WHERE execution_id = coalesce(p.execution_id, r.execution_id) AND seq = coalesce(p.seq, r.seq) LIMIT 1
) o ON true
CROSS JOIN LATERAL (
    SELECT json_agg(json_build_object('at', at, 'source', source, 'actor', actor, 'state', state, 'note', note)
                    ORDER BY id)::text AS notes
    FROM outcome_notes WHERE execution_id = coalesce(p.execution_id, r.execution_id) AND seq = coalesce(p.seq, r.seq)
) n

-- name: latest_rounds
-- $8 says whether these are present states. Only the last round can have records with no outcome.
SELECT c.seq, r.execution_id, r.body AS own_body, $8::boolean AS follows,
       (SELECT status FROM executions WHERE $8 AND id = ($1::bigint[])[cardinality($1::bigint[])]) AS status,
       (SELECT acceptance_id FROM corrected_records WHERE acceptance_id = $6 ORDER BY seq LIMIT 1) AS corrected_of
FROM ({candidates}) c
CROSS JOIN LATERAL (
    SELECT execution_id, body FROM records
    WHERE execution_id = ANY($1) AND seq = c.seq ORDER BY execution_id DESC LIMIT 1
) r

-- name: batch
-- The lines whose state is among $7, up to about $5 bytes. The last candidate comes back in any case, so
-- that the caller learns how far the batch went.
WITH entries AS (
    {lines}
    ORDER BY r.seq OFFSET 0
), measured AS (
    SELECT *, state = ANY($7::text[]) AS wanted, lead(seq) OVER earlier IS NULL AS is_last,
           sum(bytes) FILTER (WHERE state = ANY($7::text[])) OVER earlier AS bytes_before
    FROM entries
    WINDOW earlier AS (ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT state, error_code, http_status, node, response, moved, at, notes, captured, corrected_in, body, seq,
       execution_id, wanted
FROM measured
WHERE (wanted OR is_last) AND coalesce(bytes_before, 0) < $5
ORDER BY seq;

-- name: is_purged
SELECT purged_at IS NOT NULL FROM acceptances WHERE id = $1;

-- name: rounds_of_execution
SELECT e.*, a.columns, a.registered_at AS accepted_at
FROM execution_views e JOIN acceptances a ON a.id = e.acceptance_id WHERE e.id = $1;

-- name: rounds_of_acceptance
SELECT e.*, a.columns, a.registered_at AS accepted_at
FROM execution_views e JOIN acceptances a ON a.id = e.acceptance_id
WHERE a.job_id = $1 AND a.acceptance_no = $2
ORDER BY e.round_no;

-- name: correcting_rounds
-- The rounds of the acceptances in which the corrections of acceptance $1 are now.
SELECT e.* FROM (
    SELECT present_id FROM correction_tallies WHERE acceptance_id = $1 AND part = 'corrected'
    GROUP BY present_id HAVING sum(records) > 0
) correcting, LATERAL (
    SELECT id, plan, starts, (SELECT columns FROM acceptances WHERE id = present_id)
    FROM executions WHERE acceptance_id = present_id OFFSET 0
) e
ORDER BY e.id;
