-- name: decision
SELECT acceptance_id IS NOT NULL AS has_row, destination, is_rejected
FROM (SELECT) one LEFT JOIN approvals ON acceptance_id = $1;

-- name: waiting_rounds
SELECT e.acceptance_id, e.job_id, j.spec AS job, s.spec AS service,
       p.acceptance_id IS NOT NULL AS has_row, p.destination, p.is_rejected
FROM executions e
JOIN jobs j ON j.id = e.job_id
JOIN online_services s ON s.code = j.online_service
LEFT JOIN approvals p ON p.acceptance_id = e.acceptance_id
WHERE e.status IN ('registered', 'stopped', 'abnormal_termination')
  AND (j.spec ->> 'approval' = 'true' OR p.acceptance_id IS NOT NULL);

-- name: latest_round
SELECT id, status FROM executions WHERE acceptance_id = $1 ORDER BY round_no DESC LIMIT 1;

-- name: decide
-- With no destination, it is a rejection.
INSERT INTO approvals (acceptance_id, decided_by, decided_at, destination, is_rejected, approved, last_change, note)
VALUES ($1, $2, now(), $3, $3::text IS NULL, $4, $5, $6)
ON CONFLICT (acceptance_id) DO UPDATE
SET decided_by = excluded.decided_by, decided_at = excluded.decided_at,
    destination = excluded.destination, is_rejected = excluded.is_rejected,
    approved = excluded.approved, last_change = excluded.last_change, note = excluded.note;

-- name: keep_waiting
INSERT INTO approvals (acceptance_id) SELECT id FROM unfinished_of($1)
ON CONFLICT DO NOTHING;
