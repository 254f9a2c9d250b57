-- name: under_way
SELECT 'execution', id FROM executions WHERE status IN ('running', 'stopping', 'awaiting_results') AND id = ANY($1::bigint[])
UNION ALL
SELECT 'run', id FROM runs WHERE status = 'running' AND id = ANY($2::bigint[]);
