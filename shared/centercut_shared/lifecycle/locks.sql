-- name: job
SELECT FROM jobs WHERE id = $1 FOR NO KEY UPDATE;

-- name: acceptance
SELECT FROM acceptances WHERE id = $1 FOR NO KEY UPDATE;

-- name: execution
SELECT FROM executions WHERE id = $1 FOR NO KEY UPDATE;

-- name: job_of_execution
SELECT FROM jobs WHERE id = (SELECT job_id FROM executions WHERE id = $1) FOR NO KEY UPDATE;

-- name: acceptance_of_execution
SELECT FROM acceptances WHERE id = (SELECT acceptance_id FROM executions WHERE id = $1) FOR NO KEY UPDATE;

-- name: at_once
SELECT CASE WHEN (SELECT true FROM jobs WHERE id = e.job_id FOR NO KEY UPDATE SKIP LOCKED)
            THEN (SELECT true FROM acceptances WHERE id = e.acceptance_id FOR NO KEY UPDATE SKIP LOCKED) END
FROM executions e WHERE e.id = $1;
