-- name: grant_token
INSERT INTO tokens (name, role, digest, created_by, expires_at, lv2)
SELECT $4, 'operator', $5, r.started_by, now() + make_interval(secs => $6), $7
FROM launches l
JOIN owners o ON o.id = l.owner_id
JOIN runs r ON r.id = l.run_id
WHERE l.run_id = $1 AND l.attempt = $2 AND l.owner_id = $3 AND l.ended_at IS NULL
RETURNING true;

-- name: revoke_token
-- Deleted, so that the list of tokens does not grow by one with every launch.
DELETE FROM tokens WHERE name = $1;

-- name: store
-- Also after the launch was given up as lost: a late exit code helps whoever must decide about it.
UPDATE launches SET output_tail = $4, exit_code = $5, http_status = $6
WHERE run_id = $1 AND attempt = $2 AND owner_id = $3 AND exit_code IS NULL AND http_status IS NULL;

-- name: close
UPDATE launches SET ended_at = clock_timestamp()
WHERE run_id = $1 AND attempt = $2 AND owner_id = $3 AND ended_at IS NULL
RETURNING true;

-- name: has_work
-- Asked without the lock on runs, so that idle replicas do not queue for it.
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
