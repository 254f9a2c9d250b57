-- name: find
-- A node is alive by its lease, not by its calls to this service: so one that has lost the database
-- gets no work, and an outage of server-mgmt makes no node look dead.
SELECT n.name, n.position, n.url, n.processing_service, n.enabled,
       alive, alive AND n.enabled AND NOT n.draining AND n.name <> ALL($5::text[]) AS available,
       greatest(n.last_seen, o.beat_at) AS last_seen,
       (SELECT coalesce(sum((e.threads ->> n.name)::integer), 0)
        FROM executions e
        WHERE e.status IN ('running', 'stopping') AND ($6::text[] IS NULL OR e.job_id = ANY($6))) AS threads
FROM nodes n
LEFT JOIN owners o ON o.id = n.owner_id
CROSS JOIN coalesce(is_recent(o.beat_at, $1), false) alive
WHERE ($2::text IS NULL OR n.name = $2) AND n.position > $3
ORDER BY n.position
LIMIT $4;

-- name: heartbeat
-- The newer of two processes with one name keeps it, for as long as it lives.
INSERT INTO nodes AS n (name, url, processing_service, instance, owner_id, draining, is_pod)
VALUES ($1, $2, $3, $4, $5, $6, $8)
ON CONFLICT (name) DO UPDATE
SET url = $2, processing_service = $3, instance = $4, owner_id = $5, draining = $6, last_seen = now(),
    is_pod = n.is_pod OR $8
WHERE n.instance <= $4 OR NOT EXISTS (
    SELECT FROM owners o WHERE o.id = n.owner_id AND is_recent(o.beat_at, $7))
RETURNING true;

-- name: set_enabled
UPDATE nodes SET enabled = $2 WHERE name = $1 RETURNING true;

-- name: forget_if_dead
DELETE FROM nodes n
WHERE name = $1 AND NOT EXISTS (
    SELECT FROM owners o WHERE o.id = n.owner_id AND is_recent(o.beat_at, $2))
RETURNING true;

-- name: note_pods
UPDATE nodes SET is_pod = true WHERE name = ANY($1) AND NOT is_pod;

-- name: forget_removed_pods
-- A disabled node is kept, so that it is still disabled if its pod comes back.
DELETE FROM nodes n
WHERE is_pod AND enabled AND name <> ALL($1::text[]) AND NOT EXISTS (
    SELECT FROM owners o WHERE o.id = n.owner_id AND is_recent(o.beat_at, $2));
