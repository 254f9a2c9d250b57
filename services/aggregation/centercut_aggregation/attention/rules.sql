-- name: failed
-- A step is covered by its chain, and a run that only follows an execution by that execution. A run of the
-- target that began after a failure takes its place, but a subsequent job has its own round's work to do.
SELECT r.id, r.attempt, r.target, r.origin, r.reason, r.ended_at,
       CASE r.kind WHEN 'job' THEN split_part(r.target, ':', 2)
           ELSE (SELECT job_id FROM executions WHERE id = r.subsequent_of) END AS job_id
FROM runs r
WHERE r.id = ANY($1::bigint[]) AND r.status = 'failed' AND r.parent_id IS NULL AND r.origin <> 'execution'
  AND (r.origin = 'subsequent' OR NOT EXISTS (
      SELECT FROM runs WHERE target = r.target AND id > r.id AND started_at > r.ended_at));

-- name: waiting
-- The outermost runs that those acceptances hold up: through a step, or in the queue behind such a run.
WITH RECURSIVE held_up AS (
    SELECT id, parent_id, target, kind, acceptance_id, reason FROM runs
    WHERE status = 'running' AND kind = 'job' AND acceptance_id = ANY($1::bigint[])
      AND origin <> 'execution' AND ending IS NULL
    UNION
    SELECT r.id, r.parent_id, r.target, r.kind, h.acceptance_id, CASE WHEN r.queued THEN r.reason ELSE h.reason END
    FROM held_up h
    JOIN runs r ON r.status = 'running' AND r.kind = 'chain' AND (r.id = h.parent_id OR r.queued AND r.target = h.target)
)
SELECT DISTINCT ON (id, acceptance_id) * FROM held_up WHERE parent_id IS NULL ORDER BY id, acceptance_id, reason;
