-- name: has_amounts
SELECT amount IS NOT NULL FROM executions WHERE id = $1;

-- name: of_round
SELECT state, nullif(error_code, '') AS error_code, moved, sum(records)::bigint AS records, sum(amount)::text AS sum
FROM current_tallies
WHERE execution_id = $1 AND state IN ('failed', 'in_doubt', 'held')
GROUP BY state, error_code, moved
HAVING sum(records) > 0
ORDER BY sum(records) DESC, error_code, state, moved;

-- name: of_records
-- LIMIT 1 keeps each a look-up in the primary key, whatever the statistics say.
SELECT state, error_code, moved, count(*) AS records, coalesce(sum(amount), 0)::text AS sum
FROM (SELECT DISTINCT unnest($2::integer[]) AS seq) named
CROSS JOIN LATERAL (SELECT * FROM outcomes WHERE execution_id = $1 AND seq = named.seq LIMIT 1) o
WHERE state IN ('failed', 'in_doubt', 'held')
GROUP BY state, error_code, moved
ORDER BY count(*) DESC, error_code, state, moved;
