-- name: decision
SELECT acceptance_id IS NOT NULL AS has_row, destination, is_rejected
FROM (SELECT) one LEFT JOIN approvals ON acceptance_id = $1;

-- name: waiting_rounds
SELECT e.acceptance_id, e.job_id, j.spec AS job, s.spec AS service,
       p.acceptance_id IS NOT NULL AS has_row, p.destination, p.is_rejected
FROM executions e
JOIN jobs j ON j.id = e.job_id
JOIN online_services s ON s.code = j.online_service
LEFT JOIN approvals p ON p.acceptance_id = e.acceptance_id
WHERE e.status IN ('registered', 'stopped', 'abnormal_termination')
  AND (j.spec ->> 'approval' = 'true' OR p.acceptance_id IS NOT NULL);
