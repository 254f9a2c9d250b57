-- name: job
SELECT spec FROM jobs WHERE id = $1;

-- name: begin
UPDATE executions
SET plan = $2, overrides = $3, stop_after = $4, failed_before = $5, automatic = $6,
    starts = starts + 1, prepared = false, stopped_with_all = false, threads = '{}',
    paused_s = paused_s + coalesce(extract(epoch FROM now() - ended_at), 0),
    started_at = coalesce(started_at, now()), resumed_at = clock_timestamp()
WHERE id = $1;

-- name: end_stop_all
UPDATE executions SET stopped_with_all = false WHERE id = $1;

-- name: join_trace
INSERT INTO traces VALUES ($1, $2) ON CONFLICT (acceptance_id) DO UPDATE SET traceparent = excluded.traceparent;
