-- name: awaiting_round
SELECT id FROM executions WHERE acceptance_id = $1 AND next_round_at IS NOT NULL;

-- name: no_round_due
UPDATE executions SET next_round_at = NULL WHERE acceptance_id = $1 AND next_round_at IS NOT NULL;
