-- name: definitions
SELECT j.spec AS job, s.spec AS service, d.spec AS dto
FROM jobs j
JOIN online_services s ON s.code = j.online_service
LEFT JOIN dtos d ON d.name = j.input_dto
WHERE j.id = $1;

-- name: next_execution_id
SELECT nextval(pg_get_serial_sequence('executions', 'id'));

-- name: lock_job
-- Makes registrations, starts and changes of one job take turns. Taken after the COPY, so held briefly.
SELECT FROM jobs WHERE id = $1 FOR NO KEY UPDATE;

-- name: first_duplicate
-- A call that names a processing date ($3) is a duplicate on that date only.
SELECT a.acceptance_no, a.processing_date, e.id AS execution_id
FROM acceptances a
JOIN executions e ON e.acceptance_id = a.id AND e.round_no = 1
WHERE a.job_id = $1 AND a.digest = $2 AND ($3::date IS NULL OR a.processing_date = $3)
ORDER BY a.acceptance_no
LIMIT 1;

-- name: accept
-- Under the job's lock, so that the numbers have no gap and no repeat.
WITH acceptance AS (
    INSERT INTO acceptances (job_id, acceptance_no, processing_date, sequence_key, amount_field, columns, digest)
    SELECT $1, coalesce(max(acceptance_no), 0) + 1, $2, $3, $4, $5, $6 FROM acceptances WHERE job_id = $1
    RETURNING *
), first_round AS (
    INSERT INTO executions (id, acceptance_id, job_id, total, amount)
    SELECT $7, id, job_id, $8, $9 FROM acceptance
    RETURNING id AS execution_id, total AS records, amount
)
SELECT *, true AS unfinished FROM acceptance, first_round;
