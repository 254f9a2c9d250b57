-- name: read
SELECT a.id, j.spec AS job, s.spec AS service, p.decided_by, p.decided_at,
       (SELECT actor FROM audit_log WHERE target = $3 AND action = 'register' ORDER BY id DESC LIMIT 1)
           AS registered_by
FROM acceptances a
JOIN jobs j ON j.id = a.job_id
JOIN online_services s ON s.code = j.online_service
LEFT JOIN approvals p ON p.acceptance_id = a.id
WHERE a.job_id = $1 AND a.acceptance_no = $2;
