-- name: learn
-- Only a success or an acceptance ends the doubt: after any other answer the first call may still land.
WITH settled AS (
    UPDATE outcomes
    SET state = $11::text::outcome_state, recheck = false, error_code = $6, key = NULL, http_status = $4, response = $5,
        captured = coalesce($10::text::json, captured)
    WHERE execution_id = $1 AND seq = $2 AND state = ANY($9::outcome_state[])
    RETURNING state
)
INSERT INTO outcome_notes (execution_id, seq, source, actor, state, note)
VALUES ($1, $2, $8, $3, (SELECT state::text FROM settled), $7);

-- name: whole_batches
-- The records of each batch that begins at one of these seqs, if all are still in doubt from that very call.
-- Once one of them is decided, it may have gone another way, and the batch must never be sent again.
SELECT first.seq AS first_seq, r.seq, r.key, r.amount::text, r.body
FROM unnest($2::integer[]) AS given (seq)
CROSS JOIN LATERAL (
    SELECT seq, turn, batch FROM outcomes WHERE execution_id = $1 AND seq = given.seq AND batch IS NOT NULL
      AND cardinality(batch) = (
          SELECT count(*) FROM unnest(batch) AS member (seq)
          WHERE (SELECT o.state = 'in_doubt' AND o.turn = outcomes.turn FROM outcomes o
                 WHERE o.execution_id = $1 AND o.seq = member.seq))
    LIMIT 1
) first
CROSS JOIN unnest(first.batch) WITH ORDINALITY AS member (seq, place)
CROSS JOIN LATERAL (SELECT * FROM records WHERE execution_id = $1 AND seq = member.seq LIMIT 1) r
ORDER BY first.seq, member.place;

-- name: give_up
UPDATE outcomes SET recheck = false
WHERE ctid = ANY(ARRAY(
    SELECT (SELECT ctid FROM outcomes WHERE execution_id = $1 AND seq = given.seq AND recheck)
    FROM unnest($2::integer[]) AS given (seq)));

-- name: late
-- A fenced thread may settle the doubt that the rescuer raised over its own attempt. For a doubt that
-- has been decided since, see late_answers.py.
-- Where a resend may have gone out meanwhile, only a success or an acceptance is conclusive.
WITH settled AS (
    UPDATE outcomes
    SET state = $9::outcome_state, holds = $10, recheck = false, http_status = $4, response = $5, error_code = $6,
        captured = $11::text::json, by_rule = $12
    WHERE execution_id = $1 AND seq = $2 AND turn = $8 AND node = $3
      AND state = 'in_doubt' AND $9 <> 'in_doubt' AND error_code = 'NODE_LOST'
      AND ($9 IN ('succeeded', 'accepted') OR resend_until IS NULL)
    RETURNING state
)
INSERT INTO outcome_notes (execution_id, seq, source, actor, state, note)
SELECT $1, $2, 'late', $3, (SELECT replace(state::text, 'waiting', 'pending') FROM settled), $7
WHERE EXISTS (SELECT FROM settled) OR $9 <> 'waiting' AND NOT EXISTS (
    SELECT FROM outcomes WHERE execution_id = $1 AND seq = $2 AND turn = $8 AND http_status = $4);

-- name: set_rechecks
-- For the next $4 doubts after seq $3. The state is a range, so that only outcomes_unsuccessful gives the order.
WITH batch AS (
    SELECT max(seq) AS last, count(*) FROM (
        SELECT seq FROM outcomes
        WHERE execution_id = $1 AND state <> 'succeeded' AND (state, seq) > ('in_doubt', $3) AND state <= 'in_doubt'
        ORDER BY state, seq LIMIT $4
    ) next
), changed AS (
    UPDATE outcomes SET recheck = $2
    WHERE execution_id = $1 AND state = 'in_doubt' AND seq > $3 AND seq <= (SELECT last FROM batch) AND recheck <> $2
)
SELECT last FROM batch WHERE count = $4;

-- name: shorten_resends
UPDATE outcomes SET resend_until = resend_until - make_interval(secs => $2)
WHERE execution_id = $1 AND state = 'in_doubt' AND resend_until IS NOT NULL;
