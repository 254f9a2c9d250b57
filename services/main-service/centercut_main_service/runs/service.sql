-- name: outlook
-- A launch is open only while its run is running.
-- A round may await results for days, and its run needs no look in that time.
SELECT bool_or(kind = 'job' AND (ending IS NOT NULL OR reason IS NULL OR NOT EXISTS (
           SELECT FROM executions e WHERE e.acceptance_id = runs.acceptance_id AND e.status = 'awaiting_results'
       ))) AS has_jobs,
       bool_or(kind = 'batch') AS has_batch_jobs,
       bool_or(timeout_s IS NOT NULL AND ending IS NULL) AS has_timeouts,
       bool_or(kind = 'job' AND acceptance_id IS NULL) AS has_unbound_steps,
       EXISTS (SELECT FROM schedule_progress WHERE look_at <= now()) AS has_due_times
FROM runs WHERE status = 'running';

-- name: overdue
SELECT id, target, timeout_s FROM runs
WHERE status = 'running' AND ending IS NULL
  AND attempt_started_at + make_interval(secs => timeout_s) < clock_timestamp()
ORDER BY id;
