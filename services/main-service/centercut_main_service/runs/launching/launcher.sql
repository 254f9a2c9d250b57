-- name: has_work
-- Asked without the engine's turn, so that idle replicas do not queue for it.
SELECT $1 > 0 AND EXISTS (
    SELECT FROM runs r
    WHERE r.status = 'running' AND r.kind = 'batch'
      AND NOT EXISTS (SELECT FROM launches l WHERE l.run_id = r.id AND l.attempt = r.attempt)
) OR EXISTS (
    SELECT FROM launches l WHERE ended_at IS NULL AND NOT EXISTS (SELECT FROM owners o WHERE o.id = l.owner_id)
);

-- name: unlaunched
SELECT r.id, r.attempt, r.target, b.spec
FROM runs r
LEFT JOIN batch_jobs b ON b.id = split_part(r.target, ':', 2)
WHERE r.status = 'running' AND r.kind = 'batch'
  AND NOT EXISTS (SELECT FROM launches l WHERE l.run_id = r.id AND l.attempt = r.attempt)
ORDER BY r.id LIMIT $1;

-- name: claim
INSERT INTO launches (run_id, attempt, spec, owner_id) SELECT $1, $2, $3, id FROM owners WHERE id = $4;

-- name: orphans
SELECT run_id, attempt, owner_id, spec ->> 'kind' AS kind
FROM launches l
WHERE ended_at IS NULL AND NOT EXISTS (SELECT FROM owners o WHERE o.id = l.owner_id);

-- name: take_over
UPDATE launches SET owner_id = $3, taken_over = true WHERE run_id = $1 AND attempt = $2;

-- name: owned
SELECT l.run_id, l.attempt, l.spec, l.owner_id, l.taken_over, l.started_at,
       CASE WHEN l.taken_over THEN l.output_tail ELSE '' END AS output_so_far,
       extract(epoch FROM clock_timestamp() - l.started_at)::float AS age_s,
       r.params, r.processing_date, r.ending, r.ending_reason
FROM launches l
JOIN runs r ON r.id = l.run_id
WHERE l.owner_id = $1 AND l.ended_at IS NULL;
