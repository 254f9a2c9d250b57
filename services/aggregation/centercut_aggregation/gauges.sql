-- name: records
-- Every job has a row, so that its series fall to zero. Only open executions are read.
SELECT j.id AS job, coalesce(open.pending, 0) AS pending, coalesce(open.in_doubt, 0) AS in_doubt
FROM jobs j
LEFT JOIN (
    SELECT job_id, sum(pending) AS pending, sum(in_doubt) AS in_doubt FROM execution_views
    WHERE status IN ('registered', 'running', 'stopping', 'stopped', 'abnormal_termination')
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
