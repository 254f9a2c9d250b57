-- name: followed
-- Records are asked about by the definitions as they are now, so that a wrong `follow_up` can be mended while
-- the round waits. A service that has got another url is another one, and knows nothing of these records.
SELECT f.*, e.plan, j.spec AS job, asked.spec AS service_spec, md5(asked.spec ->> 'follow_up') AS digest,
       s.code AS service, (s.spec ->> 'max_in_flight')::integer AS max_in_flight,
       (s.spec ->> 'max_rate')::float8 AS max_rate,
       e.status NOT IN ('running', 'stopping')
           AND (e.accepted = 0 OR asked.spec ->> 'follow_up' IS NULL) AS is_over,
       (SELECT true FROM executions WHERE job_id = f.job_id AND status IN ('running', 'stopping')) IS NOT NULL
           AS job_is_sending
FROM follow_ups f
CROSS JOIN LATERAL (SELECT plan, status, accepted FROM execution_views WHERE id = f.execution_id LIMIT 1) e
CROSS JOIN LATERAL (SELECT spec FROM jobs WHERE id = f.job_id LIMIT 1) j
LEFT JOIN LATERAL (SELECT * FROM online_services WHERE code = e.plan -> 'job' ->> 'online_service' LIMIT 1) s ON true
CROSS JOIN LATERAL (
    SELECT CASE WHEN s.spec ->> 'url' = e.plan -> 'service' ->> 'url' THEN s.spec ELSE e.plan -> 'service' END AS spec
    OFFSET 0
) asked

-- name: survey
-- This replica's own ($1) come too, in case their sweeps have failed.
SELECT execution_id, is_over FROM ({followed}) f
WHERE owner_id = $1
   OR owner_id IS NULL AND (is_over OR NOT job_is_sending AND (next_at <= now() OR asked_by <> digest))
ORDER BY next_at;

-- name: look
SELECT *, EXISTS (
    SELECT FROM executions WHERE status IN ('running', 'stopping') AND plan -> 'job' ->> 'online_service' = f.service
) AS service_is_sent_to
FROM ({followed}) f WHERE execution_id = $1;

-- name: take
-- One for each job at a time, so that follow-up keeps within the job's threads.
UPDATE follow_ups f SET owner_id = $2
WHERE execution_id = $1 AND EXISTS (SELECT FROM owners WHERE id = $2)
  AND (owner_id = $2 OR NOT EXISTS (SELECT FROM follow_ups WHERE job_id = f.job_id AND owner_id IS NOT NULL))
RETURNING true;

-- name: begin
-- Goes on with the sweep that is under way, or begins one. Under another `follow_up` ($3), all are asked again.
UPDATE follow_ups
SET swept_until = CASE WHEN asked_by = $3 THEN swept_until END,
    sweeping_until = coalesce(CASE WHEN asked_by = $3 THEN sweeping_until END, now()),
    after_seq = CASE WHEN asked_by = $3 THEN after_seq ELSE 0 END,
    next_at = least(next_at, now()), asked_by = $3, within_s = $4
WHERE execution_id = $1 AND owner_id = $2
RETURNING swept_until, sweeping_until, after_seq;

-- name: advance
UPDATE follow_ups SET after_seq = $3 WHERE execution_id = $1 AND owner_id = $2;

-- name: finish
-- The next sweep waits for `every_s` ($4) at least, so that it is not begun for one record at a time.
UPDATE follow_ups
SET swept_until = sweeping_until, sweeping_until = NULL, after_seq = 0,
    next_at = greatest($3, sweeping_until + make_interval(secs => $4))
WHERE execution_id = $1 AND owner_id = $2;

-- name: let_go
UPDATE follow_ups SET owner_id = NULL, next_at = greatest(next_at, now() + make_interval(secs => $3))
WHERE execution_id = $1 AND owner_id = $2
RETURNING true;

-- name: forget
WITH given_back AS (DELETE FROM service_shares WHERE execution_id = $1)
DELETE FROM follow_ups WHERE execution_id = $1;
