-- name: running_below
WITH RECURSIVE tree AS (
    SELECT * FROM runs WHERE id = $1 AND status = 'running'
    UNION ALL
    SELECT r.* FROM runs r JOIN tree ON r.parent_id = tree.id WHERE r.status = 'running'
)
SELECT id, kind, target, acceptance_id FROM tree ORDER BY id;

-- name: join_trace
UPDATE runs SET traceparent = $2 WHERE id = $1;
