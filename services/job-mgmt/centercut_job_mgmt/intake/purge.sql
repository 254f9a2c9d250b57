-- name: lock
-- Re-registration takes this lock too, so no round is added to an acceptance that is being purged.
SELECT id FROM acceptances WHERE job_id = $1 AND acceptance_no = $2 FOR UPDATE;

-- name: state
-- A statement of its own, so that it sees what was committed while the lock was awaited.
SELECT a.job_id, a.acceptance_no, a.purged_at IS NOT NULL AS purged,
       (SELECT sum(in_doubt) FROM execution_views WHERE acceptance_id = a.id) AS in_doubt,
       (SELECT true FROM unfinished_acceptances u WHERE u.id = a.id) IS NOT NULL
           -- An undo that is under way has yet to make its records `returned`.
           OR EXISTS (SELECT FROM handovers h WHERE source_acceptance_id = a.id AND is_undo AND (
               (SELECT true FROM unfinished_acceptances u WHERE u.id = h.acceptance_id)
               OR (SELECT true FROM undo_backlog WHERE execution_id = h.execution_id LIMIT 1)
               OR (SELECT sum(in_doubt + accepted) FROM execution_views WHERE acceptance_id = h.acceptance_id) > 0))
           AS unfinished,
       EXISTS (SELECT FROM follow_ups f JOIN executions e ON e.id = f.execution_id WHERE e.acceptance_id = a.id)
           AS is_followed_up,
       array(SELECT id FROM executions WHERE acceptance_id = a.id) AS executions
FROM acceptances a
WHERE a.id = $1;

-- name: shortest_retention
SELECT least($1::float, min((spec ->> 'retention_days')::float)) FROM jobs;

-- name: lock_next_expired
-- Finished, and untouched for its job's days, or else $1. Replicas pass over what another is purging.
SELECT a.id
FROM acceptances a, LATERAL (
    SELECT now() - coalesce((spec ->> 'retention_days')::float, $1) * interval '1 day' AS since
    FROM jobs WHERE id = a.job_id LIMIT 1
) kept
WHERE a.purged_at IS NULL AND a.id > $2
  AND greatest(a.registered_at, a.cancelled_at) < since
  -- Look-ups, since NOT EXISTS might be answered for all history at each call.
  AND (SELECT true FROM unfinished_acceptances u WHERE u.id = a.id) IS NULL
  AND (SELECT max(ended_at) >= since FROM executions WHERE acceptance_id = a.id) IS NOT TRUE
ORDER BY a.id
LIMIT 1
FOR UPDATE OF a SKIP LOCKED;

-- name: clear_expired_output
-- Up to $2 launches that ended $1 days ago. Their exit codes and their runs stay.
UPDATE launches SET output_tail = ''
WHERE (run_id, attempt) IN (
    SELECT run_id, attempt FROM launches
    WHERE ended_at < now() - $1::float * interval '1 day' AND output_tail <> ''
    LIMIT $2 FOR UPDATE SKIP LOCKED)
RETURNING run_id;

-- name: forget_idempotency_keys
DELETE FROM idempotency_keys WHERE created_at < now() - $1::integer * interval '1 day';
