-- name: records
-- Every job has a row, so that its series fall to zero. Ended executions are not read. A doubt
-- outlasts a cancel, and counts for as long as it can be resolved.
SELECT j.id AS job, coalesce(open.pending, 0) AS pending, coalesce(open.in_doubt, 0) AS in_doubt
FROM jobs j
LEFT JOIN (
    SELECT job_id, sum(pending) FILTER (WHERE status <> 'cancelled') AS pending, sum(in_doubt) AS in_doubt
    FROM execution_views e
    WHERE status IN ('registered', 'running', 'stopping', 'stopped', 'abnormal_termination', 'cancelled')
      AND (SELECT purged_at IS NULL FROM acceptances WHERE id = e.acceptance_id)
    GROUP BY job_id
) open ON open.job_id = j.id;

-- name: executions
-- Reads executions_by_status alone.
SELECT status, count(*) FROM executions GROUP BY status;

-- name: threads
-- A code that some job names has a zero while nothing runs, for an autoscaler to scale down by.
SELECT processing_service, sum(threads)
FROM (
    SELECT plan -> 'job' ->> 'processing_service', (plan -> 'job' ->> 'threads')::integer
    FROM executions WHERE status = 'running' AND plan IS NOT NULL
    UNION ALL SELECT coalesce(spec ->> 'processing_service', 'default'), 0 FROM jobs
    UNION ALL SELECT 'default', 0
) wanted (processing_service, threads)
GROUP BY processing_service;

-- name: running
SELECT job_id, counts.*
FROM execution_views
CROSS JOIN LATERAL (
    VALUES ('pending', pending), ('succeeded', succeeded), ('failed', failed), ('in_doubt', in_doubt), ('held', held),
           ('accepted', accepted), ('returned', returned)
) counts
WHERE status IN ('running', 'stopping');

-- name: in_flight
SELECT job_id, coalesce((latest_pace(id) ->> 'in_flight')::integer, 0) FROM executions WHERE status = 'running';

-- name: limited
SELECT job_id, coalesce(latest_pace(id) ->> 'limited_by', 'nothing'), 1 FROM executions WHERE status = 'running';

-- name: halted
-- An abnormal termination has no cause, so its status stands in.
SELECT job_id, CASE status WHEN 'stopped' THEN cause ELSE status END, count(*)
FROM executions WHERE status IN ('stopped', 'abnormal_termination')
GROUP BY 1, 2;
