-- name: unbound
-- The running steps that wait for their input, or the one named.
SELECT * FROM runs
WHERE status = 'running' AND kind = 'job' AND acceptance_id IS NULL
  AND coalesce(id = $1, retry_at IS NULL OR retry_at < clock_timestamp())
ORDER BY id;

-- name: try_later
UPDATE runs SET reason = 'Waiting for job-mgmt to register its input.', retry_at = clock_timestamp() + make_interval(secs => $2)
WHERE id = $1 AND status = 'running' AND acceptance_id IS NULL;

-- name: handed
SELECT a.id, a.acceptance_no, a.processing_date, a.id IN (SELECT open_acceptances($1)) AS is_open,
       (SELECT max(round_no) FROM executions WHERE acceptance_id = a.id) AS round_no
FROM handovers h JOIN acceptances a ON a.id = h.acceptance_id
WHERE h.source_acceptance_id = ANY($2::bigint[]) AND a.job_id = $1 AND a.cancelled_at IS NULL
ORDER BY a.acceptance_no;

-- name: bind
UPDATE runs SET acceptance_id = $2, first_round = $3, reason = NULL, retry_at = NULL WHERE id = $1;
