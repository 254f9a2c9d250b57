-- name: execution
SELECT status, plan FROM executions WHERE id = $1;

-- name: resolve_doubts
-- While it runs, a doubt that is due for a recheck may have a resend in flight: that one is left alone.
WITH resolved AS (
    UPDATE outcomes
    SET state = $5::outcome_state, error_code = $6, holds = $7, recheck = false
    WHERE execution_id = $1 AND state = 'in_doubt' AND NOT ($4 AND recheck)
      AND ($2::integer[] IS NULL OR seq = ANY($2))
      AND ($3::text IS NULL OR error_code = $3)
    RETURNING seq
)
SELECT ARRAY(SELECT seq FROM resolved);

-- name: skip_pending
WITH skipped AS (
    INSERT INTO outcomes AS o (execution_id, seq, state, error_code, holds, amount, key)
    SELECT $1, given.seq, 'failed', $3, $4, amount, key FROM unnest($2::integer[]) AS given (seq)
    CROSS JOIN LATERAL (SELECT amount, key FROM records WHERE execution_id = $1 AND seq = given.seq LIMIT 1) r
    ON CONFLICT (execution_id, seq) DO UPDATE SET state = 'failed', error_code = $3, holds = $4
    WHERE o.state = 'waiting'
    RETURNING seq
)
SELECT ARRAY(SELECT seq FROM skipped);

-- name: unskip
-- The walk holds again whatever another failure of its key still holds.
WITH skipped AS (
    UPDATE outcomes SET state = 'waiting', error_code = NULL, holds = false
    WHERE execution_id = $1 AND state = 'failed' AND error_code = $3 AND seq = ANY($2::integer[])
    RETURNING key
)
UPDATE outcomes SET state = 'waiting' WHERE execution_id = $1 AND state = 'held' AND key IN (SELECT key FROM skipped);

-- name: keep_notes
INSERT INTO outcome_notes (execution_id, seq, source, actor, state, note)
SELECT $1, unnest($2::integer[]), 'operator', $3, $4, $5;

-- name: end_waiting
DELETE FROM outcomes WHERE execution_id = $1 AND state = 'waiting' AND seq = ANY($2);

-- name: give_outcome
WITH given AS (
    INSERT INTO outcomes (execution_id, seq, state, error_code, amount, key)
    SELECT execution_id, seq, $3::outcome_state, $4, amount, CASE WHEN $3 <> 'succeeded' THEN key END
    FROM records WHERE execution_id = $1 AND seq = ANY($2)
    ON CONFLICT DO NOTHING
    RETURNING seq
)
SELECT ARRAY(SELECT seq FROM given ORDER BY seq);

-- name: passed_over
-- The pending records that come before one of $2 in their key. With no join, whatever the statistics say.
SELECT ARRAY(
    SELECT seq FROM (
        SELECT seq, max(seq) FILTER (WHERE seq = ANY($2::integer[])) OVER (PARTITION BY key) AS last_listed
        FROM records WHERE execution_id = $1 AND key IS NOT NULL
    ) keyed
    WHERE seq < last_listed
    EXCEPT
    SELECT seq FROM outcomes WHERE execution_id = $1 AND state <> 'waiting');
