-- name: set_prepared
UPDATE executions SET prepared = true WHERE id = $1;

-- name: follow_up
INSERT INTO follow_ups (execution_id, job_id, within_s) VALUES ($1, $2, $3)
ON CONFLICT (execution_id) DO UPDATE SET next_at = now(), sent_at = now(), within_s = $3;

-- name: round_times
SELECT now(), first.ended_at, calendar_of(e.job_id)
FROM executions e JOIN executions first ON first.acceptance_id = e.acceptance_id AND first.round_no = 1
WHERE e.id = $1;

-- name: schedule_round
UPDATE executions SET next_round_at = $2 WHERE id = $1;

-- name: has_doubts_with
SELECT sum(records) > 0 FROM current_tallies WHERE execution_id = $1 AND state = 'in_doubt' AND error_code = $2;

-- name: sample_progress
-- Straight after a fold, so the deltas can be left out.
WITH counts AS (
    SELECT coalesce(sum(records) FILTER (WHERE state <> 'waiting'), 0)::integer AS done,
           coalesce(sum(records) FILTER (WHERE state NOT IN ('waiting', 'held')), 0)::integer AS sent,
           coalesce(sum(records) FILTER (WHERE state = 'failed'), 0)::integer AS failed
    FROM tallies WHERE execution_id = $1
), sampled AS (
    INSERT INTO progress_samples (execution_id, at, done, folded_below, pace)
    SELECT $1, clock_timestamp(), done, $2, $3 FROM counts
    ON CONFLICT DO NOTHING
)
SELECT sent, failed FROM counts;
