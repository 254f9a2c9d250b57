-- name: create
INSERT INTO tokens (name, role, digest, created_by, expires_at, lv2)
VALUES ($1, $2, $3, $4, now() + make_interval(secs => $5::float * 86400), $6)
ON CONFLICT DO NOTHING
RETURNING true;

-- name: find
SELECT id, name, role, lv2, created_by, created_at, expires_at, revoked_at,
       CASE WHEN revoked_at IS NOT NULL THEN 'revoked' WHEN expires_at <= now() THEN 'expired' ELSE 'active' END
           AS state
FROM tokens
WHERE ($1::text IS NULL OR name = $1) AND id > $2 AND ($4::text[] IS NULL OR lv2 <@ $4)
ORDER BY id LIMIT $3;

-- name: revoke
UPDATE tokens SET revoked_at = now()
WHERE name = $1 AND revoked_at IS NULL AND ($2::text[] IS NULL OR lv2 <@ $2)
RETURNING true;
