-- name: latest_rounds
-- Each running run of a center-cut job (or the one named), with the latest round of its acceptance.
SELECT r.id, r.reason, r.ending, r.ending_reason, r.ending_by, r.acceptance_id, r.first_round,
       r.stopped_stretch = e.resumed_at AS is_own_stop,
       a.job_id, a.acceptance_no AS number, a.cancelled_at IS NOT NULL AS is_cancelled,
       (j.spec ->> 'enabled')::boolean AS is_enabled,
       e.id AS execution_id, e.round_no, e.status, e.cause, e.resumed_at, e.registered_automatically,
       rounds.records, rounds.next_round_at,
       CASE WHEN e.status IN ('processing_completed', 'processing_error') THEN (
           SELECT sum(records) FROM present_tallies(a.id) WHERE state NOT IN ('succeeded', 'accepted', 'skipped')
       ) END AS unpaid
FROM runs r
JOIN acceptances a ON a.id = r.acceptance_id
JOIN jobs j ON j.id = a.job_id
CROSS JOIN LATERAL (
    SELECT max(round_no) AS latest, min(next_round_at) AS next_round_at,
           max(total) FILTER (WHERE round_no = 1) AS records
    FROM executions WHERE acceptance_id = a.id
) rounds
JOIN executions e ON e.acceptance_id = a.id AND e.round_no = rounds.latest
WHERE r.status = 'running' AND r.kind = 'job' AND ($1::bigint IS NULL OR r.id = $1)
  AND (r.retry_at IS NULL OR r.retry_at < clock_timestamp())
ORDER BY r.id;

-- name: earlier_piece
-- The acceptances that one chain has taken of a job begin in the order of their numbers.
SELECT min(a.acceptance_no)
FROM runs r
JOIN runs other ON other.parent_id = r.parent_id AND other.target = r.target AND other.status = 'running'
JOIN acceptances a ON a.id = other.acceptance_id
JOIN executions e ON e.acceptance_id = a.id AND e.round_no = 1
WHERE r.id = $1 AND a.acceptance_no < (SELECT acceptance_no FROM acceptances WHERE id = r.acceptance_id)
  AND e.status IN ('registered', 'running', 'stopping', 'stopped', 'abnormal_termination');

-- name: outermost
-- What its starter said of the hours holds for the first attempt only: a resume may come on any day.
WITH RECURSIVE around AS (
    SELECT * FROM runs WHERE id = $1
    UNION ALL
    SELECT r.* FROM runs r JOIN around ON r.id = around.parent_id
)
SELECT origin, traceparent, out_of_hours AND attempt = 1 AS out_of_hours FROM around WHERE parent_id IS NULL;

-- name: look_later
UPDATE runs SET retry_at = clock_timestamp() + make_interval(secs => $2) WHERE id = $1;

-- name: wait
UPDATE runs SET reason = $2, retry_at = clock_timestamp() + make_interval(secs => $3) WHERE id = $1;

-- name: note_own_stop
UPDATE runs SET stopped_stretch = $2 WHERE id = $1;

-- name: follow_unless_followed
-- The caller has locked the acceptance, so a run that follows it cannot end before this commits.
INSERT INTO runs (target, origin, started_by, acceptance_id)
SELECT 'job:' || e.job_id, 'execution', $2, e.acceptance_id
FROM executions e
WHERE e.id = $1 AND NOT EXISTS (
    SELECT FROM runs r WHERE r.status = 'running' AND r.kind = 'job' AND r.acceptance_id = e.acceptance_id);

-- name: ended_round
SELECT e.job_id, e.round_no, e.status, e.registered_automatically, e.next_round_at,
       a.acceptance_no, a.processing_date
FROM executions e
JOIN acceptances a ON a.id = e.acceptance_id
WHERE e.id = $1;

-- name: begin_subsequent
WITH begun AS (
    INSERT INTO runs (subsequent_of, target, params, processing_date, origin, started_by)
    VALUES ($1, $2, $3, $4, 'subsequent', $5)
    ON CONFLICT (subsequent_of) DO NOTHING
    RETURNING id
)
UPDATE executions e SET subsequent_run_id = begun.id FROM begun WHERE e.id = $1;
