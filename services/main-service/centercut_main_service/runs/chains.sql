-- name: take_due
-- Oldest first, so that queued runs of one chain keep their order.
UPDATE runs SET due = false
WHERE id = (SELECT min(id) FROM runs WHERE status = 'running' AND kind = 'chain' AND due)
RETURNING *;

-- name: children
SELECT id, path, target, status, failure, reason FROM runs WHERE parent_id = $1;

-- name: running_run_of
SELECT id FROM runs WHERE target = $1 AND kind = 'chain' AND status = 'running' AND NOT queued;

-- name: stay_queued
UPDATE runs SET reason = $2 WHERE id = $1;

-- name: leave_queue
UPDATE runs SET queued = false, reason = NULL, due = true WHERE id = $1;

-- name: skip
UPDATE runs SET skipped = (skipped::jsonb || jsonb_build_object($2::text, $3::text))::json, due = true
WHERE id = $1;

-- name: plan
SELECT plan FROM runs WHERE id = $1;

-- name: change_plan
UPDATE runs SET plan = $2, due = true WHERE id = $1;
