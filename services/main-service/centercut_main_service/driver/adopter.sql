-- name: adopt
-- Also this replica's own that have no driver ($2), as after an answer that was lost. The lock on the
-- owner keeps a sweep from removing it between this statement and its commit. It is not waited for, since a
-- sweep or a hold locks owners first and executions next, and the two would deadlock.
UPDATE executions SET owner_id = $1
WHERE id IN (
    SELECT id FROM executions
    WHERE status IN ('running', 'stopping') AND (owner_id IS NULL OR owner_id = $1) AND id <> ALL($2::bigint[])
      -- Follow-up gives way after its present wave. Until then, the job's threads are in use.
      AND (SELECT true FROM follow_ups f WHERE f.job_id = executions.job_id AND f.owner_id IS NOT NULL) IS NULL
    FOR NO KEY UPDATE SKIP LOCKED)
  AND $1 = (SELECT id FROM owners WHERE id = $1 AND executions.id IS NOT NULL FOR KEY SHARE SKIP LOCKED)
RETURNING id;

-- name: leave
UPDATE executions SET owner_id = NULL WHERE id = $1 AND owner_id = $2 RETURNING true;

-- name: trace
SELECT traceparent FROM traces WHERE acceptance_id = $1;
