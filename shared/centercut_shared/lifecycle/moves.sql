-- name: read
SELECT *, latest_pace(id) AS pace, needs_reconciling(id), status = 'running' AND awaits_standby(id) AS awaits_standby
FROM execution_views WHERE id = $1;

-- name: move
UPDATE executions
SET status = $2, cause = $3, reason_code = $4, reason = $5,
    owner_id = CASE WHEN $2 IN ('running', 'stopping') THEN owner_id END,
    ended_at = CASE WHEN $2 IN ('running', 'stopping', 'awaiting_results') THEN NULL ELSE coalesce(ended_at, now()) END
WHERE id = $1;

-- name: show_wait
UPDATE executions SET reason_code = $2, reason = $3
WHERE id = ANY($1) AND status = 'running' AND reason IS DISTINCT FROM $3;

-- name: show_follow_up
UPDATE executions SET reason_code = $2, reason = $3
WHERE id = $1 AND status = 'awaiting_results' AND reason IS DISTINCT FROM $3;

-- name: clear_wait
UPDATE executions SET reason_code = NULL, reason = NULL WHERE id = ANY($1) AND status = 'running' AND reason_code = $2;
