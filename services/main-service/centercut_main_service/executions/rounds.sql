-- name: awaiting_round
SELECT id FROM executions WHERE acceptance_id = $1 AND next_round_at IS NOT NULL;

-- name: no_round_due
UPDATE executions SET next_round_at = NULL WHERE acceptance_id = $1 AND next_round_at IS NOT NULL;

-- name: sources
-- That execution, or with $2 all rounds of its acceptance.
SELECT e.id, e.acceptance_id, e.status, a.sequence_key
FROM acceptances a JOIN executions e ON e.acceptance_id = a.id
WHERE a.id = (SELECT acceptance_id FROM executions WHERE id = $1) AND (e.id = $1 OR $2)
ORDER BY e.round_no;
