-- name: was_reopened
SELECT true FROM outcome_notes WHERE execution_id = $1 AND seq = $2 AND state IN ('pending', 'failed') LIMIT 1;

-- name: was_taken_for_paid
-- The outcome still names the call whose doubt was resolved. With `resend_until`, a resend may have applied it.
SELECT true FROM outcomes
WHERE execution_id = $1 AND seq = $2 AND turn = $3 AND node = $4 AND state = 'succeeded' AND resend_until IS NULL
  AND EXISTS (
      SELECT FROM outcome_notes WHERE execution_id = $1 AND seq = $2 AND source = 'operator' AND state = 'succeeded');

-- name: call
-- All null after a purge.
SELECT turn, node, http_status, response, captured::text
FROM (SELECT) one LEFT JOIN outcomes ON execution_id = $1 AND seq = $2;

-- name: lock_acceptance
SELECT FROM acceptances WHERE id = (SELECT acceptance_id FROM executions WHERE id = $1) FOR NO KEY UPDATE;

-- name: successor
-- Where the record went from here: into a correction, or into a later round.
SELECT first_round.id AS execution_id, c.corrected_by AS seq
FROM executions e
JOIN corrections c ON c.acceptance_id = e.acceptance_id AND c.seq = $2
JOIN acceptances a ON a.job_id = e.job_id AND a.acceptance_no = c.corrected_in
JOIN executions first_round ON first_round.acceptance_id = a.id AND first_round.round_no = 1
WHERE e.id = $1
UNION ALL
SELECT later.id, $2
FROM executions e JOIN executions later ON later.acceptance_id = e.acceptance_id AND later.round_no > e.round_no
WHERE e.id = $1 AND (SELECT true FROM records WHERE execution_id = later.id AND seq = $2)
ORDER BY execution_id DESC LIMIT 1;

-- name: place
SELECT e.id AS execution_id, $2::integer AS seq, e.status, e.acceptance_id, a.purged_at IS NOT NULL AS is_purged,
       o.state::text, o.holds, o.key, aside ->> 'state' AS state_set_aside,
       coalesce(o.turn, (aside ->> 'turn')::integer) AS turn, coalesce(o.node, aside ->> 'node') AS node
FROM executions e
JOIN acceptances a ON a.id = e.acceptance_id
LEFT JOIN LATERAL (SELECT * FROM outcomes WHERE execution_id = $1 AND seq = $2 LIMIT 1) o ON true
LEFT JOIN LATERAL (SELECT outcome::json FROM outcomes_set_aside WHERE execution_id = $1 AND seq = $2) s (aside) ON true
WHERE e.id = $1;

-- name: pause_journals
-- Every journal write locks its row of `owners`. They also queue behind this while it waits, so it soon gives up.
SET LOCAL lock_timeout = 500;
SET LOCAL idle_in_transaction_session_timeout = 1000;
LOCK TABLE owners IN EXCLUSIVE MODE;

-- name: is_marked
WITH RECURSIVE chain AS (
    SELECT unnest(coalesce(batch, ARRAY[mark])) AS seq FROM lanes WHERE execution_id = $1 AND owner_id IS NOT NULL
    UNION ALL
    SELECT (SELECT next_seq FROM outcomes o WHERE o.execution_id = $1 AND o.seq = c.seq)
    FROM chain c WHERE c.seq IS NOT NULL
)
SELECT EXISTS (SELECT FROM chain WHERE seq = $2);

-- name: outdate_chunks
UPDATE owners SET late_successes = late_successes + 1;

-- name: take_lane
-- Raising the turn voids an order that is on its way.
UPDATE lanes SET turn = turn + 1
WHERE execution_id = $1 AND lane = (SELECT lane FROM records WHERE execution_id = $1 AND seq = $2) AND owner_id IS NULL
RETURNING true;

-- name: free_held
UPDATE outcomes SET state = 'waiting' WHERE execution_id = $1 AND state = 'held' AND key = $2 AND seq > $3 AND NOT moved;

-- name: fail_first_held
UPDATE outcomes SET state = 'failed', error_code = $4, holds = true
WHERE execution_id = $1 AND seq = (
    SELECT min(seq) FROM outcomes WHERE execution_id = $1 AND state = 'held' AND key = $2 AND seq > $3 AND NOT moved);

-- name: succeed
-- An outcome that is there keeps its `next_seq`, which may be a link in a chain of marks.
INSERT INTO outcomes AS o (execution_id, seq, turn, node, state, http_status, response, error_code, captured, amount)
SELECT $1, $2, $3, $4, $10::outcome_state, $5, $6, $7, $8::text::json, amount
FROM records WHERE execution_id = $1 AND seq = $2
ON CONFLICT (execution_id, seq) DO UPDATE
SET (turn, node, state, http_status, response, error_code, captured, key, holds, recheck, by_rule)
    = ($3, $4, excluded.state, $5, $6, $7, excluded.captured, NULL, false, false, false)
WHERE o.state = ANY($9::outcome_state[]);

-- name: note
WITH marked AS (INSERT INTO attention_marks (acceptance_id) VALUES ($5))
INSERT INTO outcome_notes (execution_id, seq, source, actor, state, note) VALUES ($1, $2, 'late', $3, $6, $4);

-- name: was_changed
SELECT (SELECT body FROM records WHERE execution_id = $1 AND seq = $2)
    IS DISTINCT FROM (SELECT body FROM records WHERE execution_id = $3 AND seq = $4);

-- name: take_from_unsent
WITH taken AS (DELETE FROM purged_unapplied WHERE acceptance_id = $1 AND seq = $2)
UPDATE purged_unsent SET seqs = array_remove(seqs, $2) WHERE acceptance_id = $1;

-- name: contradict
WITH marked AS (INSERT INTO attention_marks (acceptance_id) SELECT acceptance_id FROM executions WHERE id = $1)
INSERT INTO contradictions (execution_id, seq, cause) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;
