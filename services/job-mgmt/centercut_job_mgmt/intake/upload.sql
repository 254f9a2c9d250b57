-- name: definitions
SELECT j.spec AS job, s.spec AS service, d.spec AS dto
FROM jobs j
JOIN online_services s ON s.code = j.online_service
LEFT JOIN dtos d ON d.name = j.input_dto
WHERE j.id = $1;
