-- name: grant_token
INSERT INTO tokens (name, role, digest, created_by, expires_at)
SELECT $4, 'operator', $5, r.started_by, now() + make_interval(secs => $6)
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
