-- name: create
INSERT INTO tokens (name, role, digest, created_by, expires_at)
VALUES ($1, $2, $3, $4, now() + make_interval(secs => $5::float * 86400))
ON CONFLICT DO NOTHING
RETURNING true;

-- name: find
SELECT id, name, role, created_by, created_at, expires_at, revoked_at,
       CASE WHEN revoked_at IS NOT NULL THEN 'revoked' WHEN expires_at <= now() THEN 'expired' ELSE 'active' END
           AS state
FROM tokens
WHERE ($1::text IS NULL OR name = $1) AND id > $2
ORDER BY id LIMIT $3;

-- name: revoke
UPDATE tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL RETURNING true;
