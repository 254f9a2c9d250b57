-- name: lock_holder
-- The statement that timed out has left the queue. If no other stands in it, this is the oldest
-- transaction that has held more than a reader's lock for about as long as a time-out.
WITH awaited AS (
    SELECT unnest(pg_blocking_pids(pid)) AS pid FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'centercut' AND wait_event_type = 'Lock'
), holders AS (
    SELECT DISTINCT pid, pid IN (SELECT pid FROM awaited) AS is_awaited FROM pg_locks
    WHERE granted AND mode <> 'AccessShareLock' AND locktype IN ('relation', 'advisory')
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
)
SELECT pid, application_name AS program, is_awaited
FROM holders JOIN pg_stat_activity USING (pid)
-- Of another role's session, the times and the kind are hidden.
WHERE is_awaited OR coalesce(xact_start < now() - interval '4 s' AND backend_type = 'client backend', usename <> user)
ORDER BY cardinality(pg_blocking_pids(pid)), is_awaited DESC, xact_start
LIMIT 1;

-- name: stranded
-- A COPY waits for its client in the same way, and may well do so for long.
SELECT pid, state_change FROM pg_stat_activity
WHERE datname = current_database() AND usename = current_user AND application_name = 'centercut'
  AND state = 'active' AND wait_event = 'ClientRead' AND query NOT ILIKE 'COPY %'
  AND state_change < clock_timestamp() - make_interval(secs => $1)
  AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock');

-- name: end_session
-- Unless it has moved on since $2. A statement of its own, since a role may lack the right to this function.
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND state_change = $2;
