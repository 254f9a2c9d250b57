-- name: read
-- One statement, so that the definitions are those that the changes led to.
SELECT a.id, j.spec AS job, s.spec AS service, p.decided_by, p.decided_at, p.approved, p.note, m.people,
       -- For a file that an earlier release took, only the audit log has its maker.
       coalesce(m.registered_by, (
           SELECT actor FROM audit_log WHERE target = $3 AND action = 'register' ORDER BY id DESC LIMIT 1
       )) AS registered_by,
       (SELECT max(id) FROM destination_changes WHERE job_id = a.job_id) AS last_change,
       (SELECT coalesce(json_agg(c ORDER BY c.id), '[]') FROM destination_changes c
        WHERE c.job_id = a.job_id AND c.at >= a.registered_at AND c.id > coalesce(p.last_change, 0)) AS changes
FROM acceptances a
JOIN jobs j ON j.id = a.job_id
JOIN online_services s ON s.code = j.online_service
LEFT JOIN approvals p ON p.acceptance_id = a.id
LEFT JOIN makers m ON m.acceptance_id = a.id
WHERE a.job_id = $1 AND a.acceptance_no = $2;

-- name: is_awaited
SELECT EXISTS (SELECT FROM runs WHERE status = 'running' AND kind = 'job' AND acceptance_id = $1);
