-- name: service
SELECT spec FROM online_services WHERE code = $1;

-- name: jobs_of_service
SELECT id, spec FROM jobs WHERE online_service = $1;

-- name: note
INSERT INTO destination_changes (job_id, author, fields) VALUES ($1, $2, $3);
