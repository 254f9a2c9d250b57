-- name: definition
SELECT spec FROM targets WHERE kind = $1 AND name = $2;

-- name: department_left
-- The department of a chain's run, if this step has left it since the run read its plan.
SELECT plan ->> 'lv2' FROM runs
WHERE id = $1 AND plan ->> 'lv2' IS DISTINCT FROM (SELECT spec ->> 'lv2' FROM targets WHERE kind = $2 AND name = $3);

-- name: read
SELECT * FROM runs WHERE id = $1;

-- name: insert
-- A chain begins queued, and leaves the queue at once unless another run of it is under way.
INSERT INTO runs (
    target, origin, started_by, params, processing_date, parent_id, path, timeout_s, out_of_hours, queued, due)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $1 LIKE 'chain:%', $1 LIKE 'chain:%')
RETURNING id;

-- name: keep_attempt
INSERT INTO earlier_attempts (run_id, attempt, status, reason, started_at, ended_at, resumed_by)
SELECT id, attempt, status, reason, attempt_started_at, ended_at, $2 FROM runs WHERE id = $1;

-- name: resumed_by
SELECT resumed_by FROM earlier_attempts WHERE run_id = $1 AND attempt = $2 - 1;

-- name: reopen
-- A center-cut job stays bound, and may start a round that was registered by hand in the meantime.
UPDATE runs r
SET status = 'running', attempt = attempt + 1, attempt_started_at = clock_timestamp(), ended_at = NULL,
    failure = NULL, reason = NULL, ending = NULL, ending_reason = NULL, ending_by = NULL, retry_at = NULL,
    queued = kind = 'chain', due = kind = 'chain',
    first_round = (SELECT max(round_no) FROM executions e WHERE e.acceptance_id = r.acceptance_id)
WHERE id = $1;

-- name: set_plan
UPDATE runs SET plan = $2 WHERE id = $1;

-- name: waiting_acceptances
SELECT a.id, a.acceptance_no, a.processing_date,
       (SELECT max(round_no) FROM executions WHERE acceptance_id = a.id) AS round_no,
       (SELECT max(id) FROM executions WHERE acceptance_id = a.id) AS execution_id
FROM open_acceptances($1) open (id), LATERAL (SELECT * FROM acceptances WHERE id = open.id OFFSET 0) a
WHERE a.cancelled_at IS NULL AND ($2::date IS NULL OR a.processing_date = $2)
ORDER BY a.acceptance_no;

-- name: sources
-- Acceptances of the job $2 for a step of chain run $1: number $3, or those that a step of its outermost chain
-- has run. Only where no step is that job ($4) do the date or the newest count, and never for an undo ($5).
WITH RECURSIVE around AS (
    SELECT id, parent_id FROM runs WHERE id = $1
    UNION ALL
    SELECT r.id, r.parent_id FROM runs r JOIN around ON r.id = around.parent_id
), tree AS (
    SELECT * FROM runs WHERE id = (SELECT id FROM around WHERE parent_id IS NULL)
    UNION ALL
    SELECT r.* FROM runs r JOIN tree ON r.parent_id = tree.id
), of_job AS NOT MATERIALIZED (
    SELECT * FROM acceptances WHERE job_id = substr($2::text, 5)
)
SELECT id, job_id, acceptance_no FROM of_job
WHERE CASE
    WHEN $3::integer IS NOT NULL THEN acceptance_no = $3
    WHEN $4::boolean OR EXISTS (SELECT FROM tree WHERE target = $2)
         OR (SELECT spec ->> 'undoes' FROM jobs WHERE id = substr($5::text, 5)) IS NOT NULL
    THEN id IN (SELECT acceptance_id FROM tree WHERE target = $2 AND status <> 'running')
    ELSE coalesce(processing_date = (SELECT processing_date FROM runs WHERE id = $1),
                  acceptance_no = (SELECT max(acceptance_no) FROM of_job))
END
ORDER BY acceptance_no;

-- name: bind
UPDATE runs SET acceptance_id = $2, first_round = $3 WHERE id = $1;

-- name: finish
-- Its chain is due, and so is any run that was queued behind it.
WITH finished AS (
    UPDATE runs
    SET status = $2, failure = $3, reason = $4, ended_at = clock_timestamp(), queued = false, due = false
    WHERE id = $1 AND status = 'running'
    RETURNING target, parent_id
), concerned AS (
    UPDATE runs r SET due = true
    FROM finished f
    WHERE r.status = 'running' AND r.kind = 'chain' AND r.id <> $1
      AND (r.id = f.parent_id OR r.queued AND r.target = f.target)
)
SELECT target FROM finished;

-- name: ask_to_end
-- A cancel overrides a time-out, and nothing overrides a cancel.
WITH RECURSIVE tree AS (
    SELECT $1::bigint AS id
    UNION ALL
    SELECT r.id FROM runs r JOIN tree ON r.parent_id = tree.id WHERE r.status = 'running'
)
UPDATE runs r
SET ending = $2, ending_reason = $3, ending_by = $4, due = r.kind = 'chain', retry_at = NULL
FROM tree
WHERE r.id = tree.id AND r.status = 'running' AND (r.ending IS NULL OR r.ending <> $2 AND $2 = 'cancelled')
RETURNING r.id, r.kind, r.ending, r.ending_reason,
    EXISTS (SELECT FROM launches l WHERE l.run_id = r.id AND l.attempt = r.attempt) AS is_launched;

-- name: trigger_state
-- Only the latest run of each upstream matters.
SELECT upstream.target, latest.id AS run_id, since,
       CASE
           WHEN latest.id IS NULL THEN 'never_ran'
           WHEN latest.status <> 'succeeded' THEN latest.status
           WHEN EXISTS (
               SELECT FROM trigger_firings f WHERE f.target = t.target AND f.upstream_run_id = latest.id
           ) THEN 'used'
           WHEN latest.started_at <= since THEN 'stale'
           ELSE 'ready'
       END AS state
FROM triggers t
CROSS JOIN LATERAL (
    SELECT greatest(t.made_at, max(ended_at)) AS since FROM runs WHERE target = $1 AND status = 'succeeded'
) threshold
CROSS JOIN LATERAL json_array_elements_text(t.spec -> 'after') WITH ORDINALITY AS upstream (target, position)
LEFT JOIN LATERAL (
    SELECT id, status, started_at FROM runs WHERE target = upstream.target ORDER BY id DESC LIMIT 1
) latest ON true
WHERE t.target = $1
ORDER BY upstream.position;

-- name: triggers_after
SELECT target FROM triggers WHERE (spec -> 'after')::jsonb ? $1 ORDER BY position;

-- name: note_firing
INSERT INTO trigger_firings (target, upstream_run_id, run_id) SELECT $1, unnest($2::bigint[]), $3;
