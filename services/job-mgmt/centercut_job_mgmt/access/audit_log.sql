-- name: of_job
-- A look-up for each target: as one list, they would all be compared with every entry.
SELECT * FROM audit_log WHERE starts_with(target, 'jobs/' || $11::text || '/')
UNION ALL
SELECT entry.* FROM (
    VALUES ('jobs/' || $11), ('triggers/job:' || $11)
    UNION ALL SELECT 'executions/' || id FROM executions WHERE job_id = $11
    UNION ALL SELECT 'runs/' || id FROM runs WHERE target = 'job:' || $11
    UNION ALL SELECT DISTINCT 'online-services/' || (after ->> 'online_service') FROM audit_log
              WHERE target = 'jobs/' || $11 AND action IN ('create', 'replace')
) own (target), LATERAL (SELECT * FROM audit_log WHERE target = own.target OFFSET 0) entry

-- name: of_execution
-- Its own entries, those of its file, and the changes of its job and service between registration and its end.
WITH round AS (
    SELECT e.id, e.job_id, a.registered_at, e.plan, 'jobs/' || e.job_id || '/acceptances/' || a.acceptance_no AS file,
           CASE WHEN e.status IN ('processing_completed', 'processing_error', 'cancelled') THEN e.ended_at END AS until
    FROM executions e JOIN acceptances a ON a.id = e.acceptance_id WHERE e.id = $11
)
SELECT entry.* FROM round, LATERAL (VALUES ('executions/' || id), (file), (file || '/review')) own (target),
    LATERAL (SELECT * FROM audit_log WHERE target = own.target OFFSET 0) entry
UNION ALL
SELECT entry.* FROM round, LATERAL (
    SELECT 'jobs/' || job_id
    UNION SELECT 'online-services/' || coalesce(plan -> 'job' ->> 'online_service', online_service)
          FROM jobs WHERE id = job_id
) defining (target), LATERAL (SELECT * FROM audit_log WHERE target = defining.target OFFSET 0) entry
WHERE action = 'replace' AND at BETWEEN registered_at AND coalesce(until, 'infinity')

-- name: page
-- Planned with its arguments, so the filters that are not given, and one of the orders, fall away.
-- $9 and $10 are the targets and departments of a limited caller.
SELECT entry.*, (SELECT note FROM entry_notes WHERE entry_id = entry.id) FROM {entries} entry,
    LATERAL (SELECT split_part(target, '/', 2) AS name) named,
    LATERAL (SELECT CASE WHEN name ~ '^[0-9]{{1,18}}$' THEN name::bigint END AS number) numbered
WHERE ($1::text IS NULL OR lower(split_part(actor, ' (sso:', 1)) = lower(split_part($1, ' (sso:', 1))
       AND (strpos($1, ' (sso:') = 0 OR lower(actor) = lower($1)))
  AND ($2::text[] IS NULL OR action = ANY($2))
  AND ($3::text IS NULL OR target = $3 OR starts_with(target, $3 || '/'))
  AND ($4::timestamptz IS NULL OR at >= $4)
  AND ($5::timestamptz IS NULL OR at <= $5)
  AND ($6::bigint = 0 OR CASE WHEN $8 THEN id < $6 ELSE id > $6 END)
  AND ($10::text[] IS NULL OR CASE split_part(target, '/', 1)
      WHEN 'jobs' THEN 'job:' || name = ANY($9::text[])
      WHEN 'executions' THEN 'job:' || (SELECT job_id FROM executions WHERE id = number) = ANY($9)
      WHEN 'runs' THEN (SELECT is_own_run(r, $9, $10) FROM runs r WHERE id = number)
      WHEN 'tokens' THEN (SELECT t.lv2 <@ $10 FROM tokens t WHERE t.name = named.name)
      WHEN 'triggers' THEN name = ANY($9)
          AND coalesce(before -> 'after', '[]')::jsonb || coalesce(after -> 'after', '[]')::jsonb <@ to_jsonb($9)
      -- Any other definition, if it was the department's both before and after the change.
      ELSE coalesce(before, after) ->> 'lv2' = ANY($10) AND coalesce(after, before) ->> 'lv2' = ANY($10)
  END)
ORDER BY CASE WHEN $8 THEN id END DESC, id
LIMIT $7;
