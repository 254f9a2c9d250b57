-- name: trees
-- The named runs and all runs below them, each once.
WITH RECURSIVE tree AS (
    SELECT unnest($1::bigint[]) AS id
    UNION
    SELECT r.id FROM runs r JOIN tree ON r.parent_id = tree.id
)
SELECT r.*, r.id = ANY ($1) AS is_root, l.exit_code, l.http_status,
       CASE WHEN $3 OR $2 AND r.id = ANY ($1) THEN l.output_tail END AS output_tail,
       (SELECT max(e.id) FROM executions e WHERE e.acceptance_id = r.acceptance_id) AS execution_id,
       (SELECT resumed_by FROM earlier_attempts WHERE run_id = r.id AND attempt = r.attempt - 1) AS resumed_by,
       (SELECT coalesce(json_agg(one ORDER BY attempt), '[]') FROM (
            SELECT a.attempt, a.status, a.reason, a.started_at, a.ended_at, was.exit_code, was.http_status,
                   CASE WHEN a.attempt = 1 THEN r.started_by ELSE before.resumed_by END AS started_by,
                   CASE WHEN $3 OR $2 AND r.id = ANY ($1) THEN was.output_tail END AS output_tail
            FROM earlier_attempts a
            LEFT JOIN earlier_attempts before ON before.run_id = a.run_id AND before.attempt = a.attempt - 1
            LEFT JOIN launches was ON was.run_id = a.run_id AND was.attempt = a.attempt
            WHERE a.run_id = r.id
        ) one) AS earlier_attempts
FROM runs r
LEFT JOIN launches l ON l.run_id = r.id AND l.attempt = r.attempt
WHERE r.id = ANY (ARRAY(SELECT id FROM tree));

-- name: page
SELECT id FROM runs r
WHERE ($1::text IS NULL OR target = $1) AND ($2::text IS NULL OR status = $2)
  AND (NOT $3 OR parent_id IS NULL) AND id > $4 AND is_own_run(r, $6, $7)
ORDER BY id LIMIT $5;

-- name: page_backwards
SELECT id FROM runs r
WHERE ($1::text IS NULL OR target = $1) AND ($2::text IS NULL OR status = $2)
  AND (NOT $3 OR parent_id IS NULL) AND ($4::bigint = 0 OR id < $4) AND is_own_run(r, $6, $7)
ORDER BY id DESC LIMIT $5;
