-- name: any_silent
SELECT EXISTS (SELECT FROM owners WHERE NOT is_recent(beat_at, $1));

-- name: revoke
-- After an outage or a jump of the clock, everyone has one lease to report.
-- The delete waits for a journal write that is under way.
DELETE FROM owners
WHERE beat_at = '-infinity' OR NOT is_recent(beat_at, $1) AND (SELECT silence_counts($1))
RETURNING id, name;

-- name: revoke_all
DELETE FROM owners RETURNING id, name;

-- name: lost_marks
-- Follows each lane's chain of marks. Every link but the last has an outcome. A batch is a chain of one link.
WITH RECURSIVE chain AS (
    SELECT execution_id, seq, turn, claimed_at, owner_id, CASE WHEN seq = mark THEN batch END AS batch
    FROM lanes, unnest(coalesce(batch, ARRAY[mark])) AS seq WHERE owner_id = ANY($1) AND mark IS NOT NULL
    UNION ALL
    SELECT c.execution_id,
           (SELECT next_seq FROM outcomes o WHERE o.execution_id = c.execution_id AND o.seq = c.seq),
           c.turn, c.claimed_at, c.owner_id, NULL
    FROM chain c WHERE c.seq IS NOT NULL
)
SELECT c.execution_id, c.seq, c.turn, c.batch, 'in_doubt' AS state, 'NODE_LOST' AS error_code,
       ($2::text[])[array_position($1, c.owner_id)] AS node,
       r.amount::text, r.key, s.idempotent OR s.inquiry_url IS NOT NULL OR s.follow_up IS NOT NULL AS recheck,
       to_json(CASE WHEN s.idempotent THEN c.claimed_at + make_interval(secs => s.idempotency_window_s) END)
           AS resend_until
FROM chain c
CROSS JOIN LATERAL (SELECT amount, key FROM records WHERE execution_id = c.execution_id AND seq = c.seq LIMIT 1) r
CROSS JOIN LATERAL (SELECT plan FROM executions WHERE id = c.execution_id LIMIT 1) e
CROSS JOIN json_to_record(e.plan -> 'service')
    s (idempotent boolean, inquiry_url text, follow_up json, idempotency_window_s float8)
WHERE (SELECT true FROM outcomes o WHERE o.execution_id = c.execution_id AND o.seq = c.seq) IS NULL;

-- name: free_executions
UPDATE executions SET owner_id = NULL WHERE status IN ('running', 'stopping') AND owner_id = ANY($1);

-- name: free_lanes
-- The cursor stays where the chunk began; the next walk passes over the records that have outcomes.
UPDATE lanes SET owner_id = NULL, mark = NULL, batch = NULL WHERE owner_id = ANY($1);

-- name: read_clock
UPDATE clock SET read_at = clock_timestamp() WHERE read_at <= clock_timestamp() RETURNING true;

-- name: lock_clock
SELECT extract(epoch FROM read_at - clock_timestamp())::float8 AS set_back_s FROM clock FOR UPDATE;

-- name: note_set_back
WITH claims AS (
    UPDATE lanes SET claimed_at = claimed_at - make_interval(secs => $1) WHERE owner_id IS NOT NULL
)
UPDATE clock
SET read_at = read_at - make_interval(secs => $1), set_back_after_loss = (SELECT coalesce(max(id), 0) FROM losses);

-- name: may_have_doubts
SELECT ARRAY(SELECT id FROM executions WHERE status IN ('running', 'stopping', 'stopped', 'abnormal_termination'));
