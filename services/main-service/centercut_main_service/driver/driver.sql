-- name: publish
UPDATE executions SET revision = revision + $3::boolean::integer, threads = $4
WHERE id = $1 AND owner_id = $2 AND status = 'running'
RETURNING revision;

-- name: new_error
-- In the order of outcomes_unsuccessful, so that no plan walks the successes.
SELECT seq FROM outcomes
WHERE execution_id = $1 AND state IN ('failed', 'in_doubt') AND NOT recheck
  AND at > (SELECT resumed_at FROM executions WHERE id = $1)
ORDER BY state, seq LIMIT 1;
