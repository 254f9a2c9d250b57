-- name: next_execution_id
SELECT nextval(pg_get_serial_sequence('executions', 'id'));

-- name: end_comparing
SET LOCAL idle_in_transaction_session_timeout = '5s';

-- name: has_digest
SELECT true FROM acceptances WHERE job_id = $1 AND digest = $2 LIMIT 1;

-- name: accept
-- Under the job's lock, so that the numbers have no gap and no repeat.
WITH acceptance AS (
    INSERT INTO acceptances (
        job_id, acceptance_no, processing_date, sequence_key, amount_field, columns, digest, currency, file_name, sha256)
    SELECT $1, coalesce(max(acceptance_no), 0) + 1, $2, $3, $4, $5, $6, $10, $11, $12
    FROM acceptances WHERE job_id = $1
    RETURNING *
), first_round AS (
    INSERT INTO executions (id, acceptance_id, job_id, total, amount)
    SELECT $7, id, job_id, $8, $9 FROM acceptance
    RETURNING id AS execution_id, total AS records, amount
)
SELECT *, true AS unfinished FROM acceptance, first_round;
