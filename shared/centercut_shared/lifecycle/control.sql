-- name: note_stop_all
UPDATE executions SET stopped_with_all = $2 WHERE id = $1;

-- name: lock_if_active
-- Without its acceptance, which a repair may hold for longer than the journal or the rescuer can wait.
SELECT id, status, cause FROM executions WHERE id = $1 AND status IN ('running', 'stopping') FOR NO KEY UPDATE;

-- name: other_rounds
SELECT id, status FROM executions WHERE acceptance_id = $1 AND id <> $2;

-- name: cancel_acceptance
-- It gives up the failures so far. One that comes later calls for attention again.
WITH no_more_rounds AS (
    UPDATE executions SET next_round_at = NULL, late_failures = 0
    WHERE acceptance_id = $1 AND (next_round_at IS NOT NULL OR late_failures > 0)
)
-- It must count as later than the latest loss, also if the clock was set back; see `brings_back`.
UPDATE acceptances
SET cancelled_at = coalesce(cancelled_at, greatest(now(), (SELECT max(noticed_at) + interval '1 microsecond' FROM losses)))
WHERE id = $1;
