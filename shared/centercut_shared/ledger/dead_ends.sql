-- name: came_for
SELECT came_for_status($1, $2, $3);

-- name: take_back
-- The row begins with the last call that got another answer. Outcomes are stored a moment after their calls,
-- so a second is added: a refused record may safely be sent again, unless its key has gone on since.
-- What an earlier stop has reported as failed stays so, and a later acceptance sends what it has corrected.
WITH answered AS MATERIALIZED (
    SELECT seq, key, at, http_status, at - call_us * interval '1 microsecond' AS began,
           state = 'failed' AND NOT (by_rule OR moved) AND http_status = ANY($2::smallint[])
               AND error_code = 'HTTP_' || http_status AS is_dead_end
    FROM outcomes WHERE execution_id = $1 AND state IN ('succeeded', 'accepted', 'returned', 'failed')
      AND call_us IS NOT NULL
      AND at > (SELECT resumed_at FROM executions WHERE id = $1)
), long_by AS (
    SELECT at FROM answered WHERE is_dead_end ORDER BY at DESC OFFSET $3 - 1 LIMIT 1
), row_start AS (
    SELECT coalesce((SELECT max(began) FROM answered WHERE NOT is_dead_end AND answered.at < long_by.at),
                    '-infinity') - interval '1 s' AS at
    FROM long_by
), in_row AS MATERIALIZED (
    SELECT seq, key FROM answered
    WHERE is_dead_end AND at > (SELECT at FROM row_start) AND NOT came_for_status($1, seq, http_status)
      AND NOT EXISTS (
          SELECT FROM corrections c
          WHERE c.acceptance_id = (SELECT acceptance_id FROM executions WHERE id = $1) AND c.seq = answered.seq)
), gone_on AS MATERIALIZED (
    SELECT r.key, max(r.seq) AS seq FROM records r
    WHERE r.execution_id = $1 AND r.seq > (SELECT min(seq) FROM in_row) AND r.key IN (SELECT key FROM in_row)
      AND (SELECT state FROM outcomes o WHERE o.execution_id = $1 AND o.seq = r.seq)
          IN ('succeeded', 'accepted', 'in_doubt')
    GROUP BY r.key
), taken AS MATERIALIZED (
    SELECT i.seq, i.key FROM in_row i LEFT JOIN gone_on g USING (key) WHERE g.seq IS NULL OR g.seq < i.seq
), behind AS (
    SELECT o.seq FROM outcomes o JOIN (SELECT key, min(seq) AS seq FROM taken GROUP BY key) t USING (key)
    WHERE o.execution_id = $1 AND o.state = 'held' AND NOT o.moved AND o.seq > t.seq
)
UPDATE outcomes
SET state = 'waiting', holds = false, call_us = NULL, http_status = NULL, error_code = NULL, response = NULL,
    captured = NULL, node = NULL
WHERE ctid = ANY(ARRAY(
    SELECT (SELECT ctid FROM outcomes WHERE execution_id = $1 AND seq = back.seq)
    FROM (SELECT seq FROM taken UNION ALL SELECT seq FROM behind) back));
