-- name: is_prompted
SELECT EXISTS (SELECT FROM attention_marks)
    OR EXISTS (SELECT FROM attention_items WHERE announce_at <= now())
    OR EXISTS (SELECT FROM missed_times)
    OR EXISTS (SELECT FROM deadlines WHERE next_at <= now());

-- name: lock
SELECT pg_advisory_xact_lock(hashtext('centercut attention'));

-- name: take_changes
-- The newest first, so that a backlog delays no news.
WITH changes AS (
    DELETE FROM attention_marks WHERE id = ANY(ARRAY(SELECT id FROM attention_marks ORDER BY id DESC LIMIT $1))
    RETURNING *
), subjects AS (
    SELECT acceptance_id, run_id FROM changes
    UNION ALL SELECT acceptance_id, run_id FROM attention_items WHERE polled
    UNION ALL SELECT acceptance_id, NULL FROM executions e
    WHERE $2 AND status IN ('registered', 'running', 'stopping', 'stopped', 'abnormal_termination')
      AND (status NOT IN ('running', 'stopping') OR EXISTS (SELECT FROM deadlines WHERE job_id = e.job_id))
    UNION ALL SELECT acceptance_id, NULL FROM executions WHERE $2 AND next_round_at IS NOT NULL
)
SELECT clock_timestamp() AS now, (SELECT count(*) FROM changes) AS taken,
       ARRAY(SELECT acceptance_id FROM changes WHERE has_completed) AS completed,
       ARRAY(SELECT DISTINCT acceptance_id FROM subjects WHERE acceptance_id IS NOT NULL) AS acceptance_ids,
       ARRAY(SELECT DISTINCT run_id FROM subjects WHERE run_id IS NOT NULL) AS run_ids;

-- name: rounds
-- Each acceptance with its latest round. Counts are over all its rounds, and each has its `_amount`.
SELECT a.id AS acceptance_id, a.job_id, a.acceptance_no, a.processing_date, a.currency, a.registered_at AS came_at,
       a.cancelled_at IS NOT NULL AS is_cancelled, a.purged_at IS NOT NULL AS is_purged,
       e.id AS execution_id, e.round_no, e.status, e.cause, e.reason, e.reason_code, e.starts, needs_reconciling(e.id),
       e.registered_at, e.resumed_at, e.ended_at,
       j.spec ->> 'enabled' IS DISTINCT FROM 'false' AS is_enabled,
       (SELECT goes_by_itself(x, j.spec) FROM executions x WHERE x.id = e.id) AS is_automatic,
       d.spec AS deadline, d.set_at AS deadline_set_at, calendar_of(a.job_id) AS calendar,
       EXISTS (SELECT FROM executions WHERE job_id = a.job_id AND status IN ('running', 'stopping')) AS job_is_running,
       every_round.has_round_due, run.*,
       t.succeeded, e.amount * 0 + t.succeeded_amount AS succeeded_amount,
       t.in_doubt, e.amount * 0 + t.in_doubt_amount AS in_doubt_amount,
       c.records AS unmended, e.amount * 0 + c.amount AS unmended_amount, every_round.late_failures,
       e.total - t.done AS pending, e.amount - t.done_amount AS pending_amount
FROM acceptances a
JOIN jobs j ON j.id = a.job_id
LEFT JOIN deadlines d ON d.job_id = a.job_id
CROSS JOIN LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id ORDER BY round_no DESC LIMIT 1) e
CROSS JOIN LATERAL (
    SELECT array_agg(id) AS ids, count(next_round_at) > 0 AS has_round_due, sum(late_failures) AS late_failures
    FROM executions WHERE acceptance_id = a.id
) every_round
CROSS JOIN LATERAL (
    SELECT count(*) FILTER (WHERE e.registered_automatically OR e.round_no = first_round) > 0 AS has_run_to_start_it,
           count(*) FILTER (WHERE retry_at IS NOT NULL AND reason IS NOT NULL) > 0 AS has_run_refused
    FROM runs WHERE status = 'running' AND kind = 'job' AND acceptance_id = a.id AND first_round IS NOT NULL
) run
CROSS JOIN LATERAL (
    SELECT coalesce(sum(records) FILTER (WHERE state = 'succeeded'), 0)::bigint AS succeeded,
           coalesce(sum(amount) FILTER (WHERE state = 'succeeded'), 0) AS succeeded_amount,
           coalesce(sum(records) FILTER (WHERE state = 'in_doubt'), 0)::bigint AS in_doubt,
           coalesce(sum(amount) FILTER (WHERE state = 'in_doubt'), 0) AS in_doubt_amount,
           coalesce(sum(records) FILTER (WHERE execution_id = e.id), 0)::bigint AS done,
           coalesce(sum(amount) FILTER (WHERE execution_id = e.id), 0) AS done_amount
    FROM current_tallies WHERE execution_id = ANY(every_round.ids) AND NOT moved AND state <> 'waiting'
) t
CROSS JOIN LATERAL (
    SELECT coalesce(sum(records), 0)::bigint AS records, coalesce(sum(amount), 0) AS amount
    FROM present_tallies(a.id) WHERE part <> 'present' AND state IN ('failed', 'held', 'returned')
) c
WHERE a.id = ANY($1::bigint[]);

-- name: items
SELECT id, key, details FROM attention_items
WHERE polled OR acceptance_id = ANY($1::bigint[]) OR run_id = ANY($2::bigint[]);

-- name: delete
DELETE FROM attention_items WHERE id = ANY($1::bigint[]);

-- name: put
INSERT INTO attention_items (
    key, kind, job_id, acceptance_id, execution_id, run_id, since, details, polled, announce_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
ON CONFLICT (key) DO UPDATE SET execution_id = excluded.execution_id, details = excluded.details;

-- name: take_unannounced
WITH due AS (UPDATE attention_items SET announce_at = NULL WHERE announce_at <= $1 RETURNING *)
SELECT * FROM due WHERE acknowledged_by IS NULL ORDER BY id;

-- name: write_outbox
-- The lock keeps a notifier that is being deleted from failing the review.
INSERT INTO notifications (notifier, item)
SELECT n.name, i.item
FROM json_array_elements($1::json) WITH ORDINALITY i (item, position)
JOIN (
    SELECT name, (spec -> 'jobs')::jsonb AS jobs, (spec -> 'kinds')::jsonb AS kinds FROM notifiers FOR KEY SHARE
) n ON (n.jobs = '[]' OR n.jobs ? (i.item ->> 'job_id'))
   AND (n.kinds = '[]' AND i.item ->> 'kind' <> 'completed' OR n.kinds ? (i.item ->> 'kind'))
   -- A notifier would learn of its own failure only when that is over.
   AND i.item ->> 'page' <> 'edit/notifiers/' || n.name
ORDER BY i.position;

-- name: attention
SELECT kind, coalesce(job_id, ''), coalesce(details ->> 'cause', ''), count(*)
FROM attention_items WHERE acknowledged_by IS NULL AND kind <> 'completed'
GROUP BY 1, 2, 3;

-- name: failed_runs
-- A failure that the target's next run has replaced still counts for long enough to raise an alert.
SELECT target, count(*)
FROM runs
WHERE id = ANY(ARRAY(
    SELECT run_id FROM attention_items WHERE kind = 'run_failed' AND acknowledged_by IS NULL
    UNION ALL
    SELECT id FROM runs r
    WHERE status = 'failed' AND ended_at > now() - interval '15 minutes' AND parent_id IS NULL
      AND origin <> 'execution' AND NOT EXISTS (SELECT FROM attention_items WHERE run_id = r.id)))
GROUP BY target;

-- name: undelivered
SELECT name, coalesce((
    SELECT extract(epoch FROM now() - written_at)::float FROM notifications WHERE notifier = name ORDER BY id LIMIT 1
), 0)
FROM notifiers;
