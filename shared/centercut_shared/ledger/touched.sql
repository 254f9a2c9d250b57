-- name: rounds
-- `reopened` counts the decisions that made a record pending or failed, which counts alone may not show.
SELECT e.id AS execution_id, e.job_id, e.round_no, e.status, e.cause, e.starts, e.resumed_at, e.next_round_at,
       e.total, e.amount, e.acceptance_id, a.acceptance_no, a.processing_date, a.currency,
       (SELECT count(*) FROM outcome_notes WHERE execution_id = e.id AND state <> 'succeeded') AS reopened
FROM executions e JOIN acceptances a ON a.id = e.acceptance_id
WHERE a.id = $1
ORDER BY e.round_no;

-- name: left_over
-- By state, what the service has not taken, and has not gone to a later round or acceptance.
WITH counted AS (
    SELECT state::text, moved, records, amount FROM current_tallies WHERE execution_id = $1 AND state <> 'waiting'
), parts AS (
    SELECT state, records, amount FROM counted WHERE state IN ('failed', 'held', 'in_doubt') AND NOT moved
    UNION ALL SELECT state, -records, -amount FROM corrected_in_round($1) WHERE state <> 'returned'
    UNION ALL SELECT 'pending', total, amount FROM executions WHERE id = $1
    UNION ALL SELECT 'pending', -records, -amount FROM counted
)
SELECT state, sum(records)::bigint AS records,
       sum(amount) + (SELECT amount * 0 FROM executions WHERE id = $1) AS amount
FROM parts GROUP BY state HAVING sum(records) > 0 ORDER BY state DESC;

-- name: picked
-- With the time of its outcome ($3), a record that is in doubt anew is not the doubt that was looked up.
SELECT count(*) AS records, coalesce(sum(amount), 0) + (SELECT amount * 0 FROM executions WHERE id = $1) AS amount,
       sum(hashtextextended(CASE WHEN $3 THEN extract(epoch FROM at)::text ELSE '' END, given.seq)) AS digest
FROM unnest($2::integer[]) AS given (seq)
CROSS JOIN LATERAL (SELECT amount, at FROM outcomes WHERE execution_id = $1 AND seq = given.seq LIMIT 1) o;

-- name: acceptance_of
SELECT acceptance_id FROM executions WHERE id = $1;
