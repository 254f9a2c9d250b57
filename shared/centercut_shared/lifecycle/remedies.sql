-- name: rounds
SELECT id, acceptance_id FROM executions WHERE acceptance_id = ANY($1::bigint[]) ORDER BY round_no DESC;

-- name: records_from
-- How many records the job has in this acceptance and its later ones, over all rounds.
SELECT coalesce(sum((SELECT sum(total) FROM executions WHERE acceptance_id = a.id)), 0)::bigint
FROM acceptances a WHERE job_id = $1 AND acceptance_no >= $2;
