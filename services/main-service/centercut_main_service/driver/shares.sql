-- name: lock
SELECT pg_advisory_xact_lock(hashtext('centercut shares'), hashtext($1));

-- name: read
-- Those of the service's executions that send or follow up, and this one ($2) with what it wants now.
SELECT *, (extract(epoch FROM now()) / $5::integer)::bigint AS turn FROM (
    SELECT execution_id, threads, rate, wanted_threads, wanted_rate FROM service_shares
    WHERE service = $1 AND execution_id <> $2
      AND ((SELECT status FROM executions WHERE id = execution_id) IN ('running', 'stopping')
           OR (SELECT owner_id FROM follow_ups f WHERE f.execution_id = service_shares.execution_id) IS NOT NULL)
    UNION ALL
    SELECT $2, coalesce(max(threads), 0), coalesce(max(rate), 0), $3::integer, $4::float8
    FROM service_shares WHERE execution_id = $2
) shares
ORDER BY execution_id;

-- name: hold
INSERT INTO service_shares
SELECT id, $3::text, $4::integer, $5::float8, $6::integer, $7::float8 FROM executions
WHERE id = $1 AND $2 IN (owner_id, (SELECT owner_id FROM follow_ups WHERE execution_id = $1))
ON CONFLICT (execution_id) DO UPDATE
SET (service, threads, rate, wanted_threads, wanted_rate) = ($3, $4, $5, $6, $7)
RETURNING true;

-- name: give_back
DELETE FROM service_shares WHERE execution_id = $1;
