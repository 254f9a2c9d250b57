-- name: lock
SELECT pg_advisory_xact_lock(hashtext('centercut runs'));

-- name: standings
SELECT r.id, r.target, r.status, r.parent_id, run_needs_reconciling(r.id) AS needs_reconciling,
       (SELECT id FROM runs WHERE target = r.target AND kind = 'chain' AND status = 'running' AND NOT queued)
           AS running_instead,
       -- A later run of the target has taken its place. A subsequent job has its own round's work to do.
       r.origin <> 'subsequent' AND EXISTS (
           SELECT FROM runs WHERE target = r.target AND id > r.id AND started_at > r.ended_at) AS is_superseded,
       steps.*
FROM runs r
CROSS JOIN LATERAL (
    -- The run, and the steps below it that a resume may repeat.
    WITH RECURSIVE repeated AS (
        SELECT * FROM runs WHERE id = r.id
        UNION ALL
        SELECT step.* FROM repeated chain JOIN runs step ON step.parent_id = chain.id
        WHERE step.status IN ('failed', 'cancelled') AND NOT chain.skipped::jsonb ? step.path
          AND NOT starts_with(step.path, 'on_failure')
    )
    -- A batch job that did not report an error of its own was lost or cut short, and may have done its work.
    SELECT bool_or(one.failure IS DISTINCT FROM 'errors' AND EXISTS (
               SELECT FROM launches WHERE run_id = one.id AND attempt = one.attempt)) AS has_unclear_launch,
           bool_or(CASE
               WHEN one.plan IS NOT NULL THEN NOT EXISTS (SELECT FROM repeated WHERE parent_id = one.id)
               WHEN one.acceptance_id IS NOT NULL THEN EXISTS (
                   SELECT FROM executions e JOIN jobs j ON j.id = e.job_id
                   WHERE e.acceptance_id = one.acceptance_id AND e.status <> 'cancelled'
                     AND (j.spec ->> 'enabled')::boolean
                     AND (e.status NOT IN ('processing_completed', 'processing_error')
                          OR e.ended_at > one.ended_at OR e.next_round_at IS NOT NULL))
               WHEN one.kind = 'job' THEN EXISTS (SELECT FROM open_acceptances(split_part(one.target, ':', 2)))
               ELSE EXISTS (SELECT FROM targets WHERE kind = one.kind AND name = split_part(one.target, ':', 2))
           END) AS can_get_further
    FROM repeated one
) steps
WHERE r.id = ANY($1::bigint[]);

-- name: needs_reconciling
SELECT CASE WHEN $1::bigint IS NULL THEN released_at IS NULL ELSE run_needs_reconciling($1) END FROM latest_loss;

-- name: note_reconciled
INSERT INTO reconciled_runs (run_id, loss_id) SELECT $1, id FROM latest_loss
ON CONFLICT (run_id) DO UPDATE SET loss_id = excluded.loss_id;

-- name: is_reconciled
WITH RECURSIVE around AS (
    SELECT id, parent_id FROM runs WHERE id = $1
    UNION ALL
    SELECT r.id, r.parent_id FROM runs r JOIN around ON r.id = around.parent_id
)
SELECT true FROM around JOIN reconciled_runs ON run_id = around.id WHERE loss_id = (SELECT id FROM latest_loss);
