-- name: lock_uploads
SELECT pg_advisory_xact_lock(hashtext('centercut uploads'), hashtext($1));

-- name: compared
INSERT INTO comparisons (acceptance_id, skipped, corrects, id_field) VALUES ($1, $2, $3, $4);

-- name: first_duplicate
-- A call that names a processing date ($3) is a duplicate on that date only. The last, if $4.
SELECT a.acceptance_no, a.processing_date, e.id AS execution_id
FROM acceptances a
JOIN executions e ON e.acceptance_id = a.id AND e.round_no = 1
WHERE a.job_id = $1 AND a.digest = $2 AND ($3::date IS NULL OR a.processing_date = $3)
ORDER BY CASE WHEN $4 THEN -a.acceptance_no ELSE a.acceptance_no END
LIMIT 1;
