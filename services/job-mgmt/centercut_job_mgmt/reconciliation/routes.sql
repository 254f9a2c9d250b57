-- name: acceptance
SELECT a.*, e.total, d.spec AS dto, j.spec AS job
FROM acceptances a
JOIN executions e ON e.acceptance_id = a.id AND e.round_no = 1
JOIN jobs j ON j.id = a.job_id
LEFT JOIN dtos d ON d.name = j.input_dto
WHERE a.job_id = $1 AND a.acceptance_no = $2;
