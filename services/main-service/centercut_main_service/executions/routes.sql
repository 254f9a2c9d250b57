-- name: list
-- Planned with its arguments, so the filters that are not given, and one of the orders, fall away.
SELECT *, CASE status WHEN 'running' THEN latest_pace(id) END AS pace, needs_reconciling(id),
       status = 'running' AND awaits_standby(id) AS awaits_standby
FROM execution_views
WHERE ($1::text IS NULL OR job_id = $1)
  AND ($2::text[] IS NULL OR status = ANY($2))
  AND ($3::date IS NULL OR processing_date = $3)
  AND ($4::integer IS NULL OR acceptance_no = $4)
  AND ($8::text[] IS NULL OR job_id = ANY($8))
  AND ($5::bigint = 0 OR CASE WHEN $7 THEN id < $5 ELSE id > $5 END)
-- A day's executions are sorted: by the index of ids, a day with few would be sought through all history.
ORDER BY CASE WHEN $3 IS NOT NULL THEN CASE WHEN $7 THEN -id ELSE id + 0 END END, CASE WHEN $7 THEN id END DESC, id
LIMIT $6;

-- name: to_stop
-- With those that wait for their window, which would otherwise go on by themselves. Those that are sending
-- come first: any other may be locked for long, by a repair or a rewind.
SELECT id FROM execution_views
WHERE (status = 'running' OR status IN ('stopping', 'stopped') AND cause = 'window_closed')
  AND ($1::date IS NULL OR processing_date = $1) AND ($2::text[] IS NULL OR job_id = ANY($2))
ORDER BY status = 'running' AND prepared DESC, id;

-- name: to_resume
SELECT e.id, e.job_id, e.acceptance_id FROM executions e JOIN acceptances a ON a.id = e.acceptance_id
WHERE stopped_with_all AND status IN ('stopping', 'stopped') AND ($1::date IS NULL OR processing_date = $1)
  AND ($2::text[] IS NULL OR e.job_id = ANY($2))
ORDER BY e.id;

-- name: job_exists
SELECT true FROM jobs WHERE id = $1;

-- name: find_registered
SELECT e.id, a.acceptance_no
FROM executions e JOIN acceptances a ON a.id = e.acceptance_id
WHERE e.job_id = $1 AND e.status = 'registered'
  AND ($2::integer IS NULL OR a.acceptance_no = $2)
  AND ($3::date IS NULL OR a.processing_date = $3)
  AND ($4::integer IS NULL OR e.round_no = $4)
ORDER BY a.acceptance_no
LIMIT 10;
