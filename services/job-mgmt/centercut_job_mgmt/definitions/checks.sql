-- name: chains
SELECT id, spec FROM chains;

-- name: triggers
SELECT target, spec FROM triggers;

-- name: subsequent_jobs
SELECT id, subsequent_batch_job FROM jobs WHERE subsequent_batch_job IS NOT NULL;

-- name: first_unfinished
SELECT min(acceptance_no) FROM unfinished_of($1);

-- name: users
-- Takes a definition's kind, its name, and its target if it can be run. A job's acceptances are left to their
-- foreign key. One statement, so that a round that ends is seen either running or with its subsequent run.
SELECT 'job ' || id AS name FROM jobs
WHERE $2 = CASE $1::text WHEN 'online-services' THEN online_service WHEN 'dtos' THEN input_dto
    WHEN 'layouts' THEN layout WHEN 'batch-jobs' THEN subsequent_batch_job
    WHEN 'calendars' THEN spec ->> 'calendar' WHEN 'jobs' THEN spec ->> 'undoes' END
UNION ALL
SELECT 'chain:' || id FROM chains
WHERE $1 = 'jobs' AND jsonb_path_exists(spec::jsonb, '$.steps.** ? (@.from == $job)', jsonb_build_object('job', $3::text))
UNION ALL
SELECT 'schedule ' || name FROM schedules WHERE spec ->> 'target' = $3 OR $1 = 'calendars' AND spec ->> 'calendar' = $2
UNION ALL
SELECT 'notifier ' || name FROM notifiers WHERE $1 = 'jobs' AND (spec -> 'jobs')::jsonb ? $2
UNION ALL
SELECT 'execution ' || id FROM executions
WHERE status IN ('running', 'stopping')
  AND $2 = CASE $1 WHEN 'online-services' THEN plan -> 'job' ->> 'online_service'
      WHEN 'batch-jobs' THEN plan -> 'job' -> 'subsequent' ->> 'batch_job' END
UNION ALL
SELECT 'run ' || id FROM runs WHERE status = 'running' AND target = $3;

-- name: running_chains
SELECT id, plan FROM runs WHERE status = 'running' AND kind = 'chain' AND plan IS NOT NULL ORDER BY id;

-- name: was_anothers
SELECT true FROM audit_log
WHERE target = $1 AND action = 'delete' AND (before ->> 'lv2' = ANY($2::text[])) IS NOT TRUE
LIMIT 1;

-- name: departments
SELECT kind || ':' || name, spec ->> 'lv2' FROM targets WHERE spec ->> 'lv2' <> '';
