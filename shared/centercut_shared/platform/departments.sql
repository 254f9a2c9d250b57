-- name: reach
SELECT coalesce(array_agg(kind || ':' || name), '{}') AS targets,
       coalesce(array_agg(name) FILTER (WHERE kind = 'job'), '{}') AS jobs
FROM targets WHERE spec ->> 'lv2' = ANY($1::text[]);

-- name: has_execution
-- Like the next two, it takes an id, and the caller's targets and departments.
SELECT true FROM executions WHERE id = $1 AND 'job:' || job_id = ANY($2::text[]) AND $3::text[] IS NOT NULL;

-- name: has_run
SELECT true FROM runs r WHERE id = $1 AND is_own_run(r, $2, $3);

-- name: has_item
SELECT true FROM attention_items i LEFT JOIN runs r ON r.id = i.run_id
WHERE i.id = $1 AND is_own_item(i, r, $2, $3);
