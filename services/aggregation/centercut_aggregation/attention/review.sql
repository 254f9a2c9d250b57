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
      AND (status NOT IN ('running', 'stopping') OR reason_code = 'long_wait'
           OR EXISTS (SELECT FROM deadlines WHERE job_id = e.job_id))
    UNION ALL SELECT acceptance_id, NULL FROM executions WHERE $2 AND next_round_at IS NOT NULL
    UNION ALL SELECT (SELECT acceptance_id FROM executions WHERE id = execution_id), NULL FROM follow_ups
    WHERE sent_at + make_interval(secs => within_s) <= now()
)
SELECT clock_timestamp() AS now, (SELECT count(*) FROM changes) AS taken,
       ARRAY(SELECT acceptance_id FROM changes WHERE has_completed) AS completed,
       ARRAY(SELECT DISTINCT acceptance_id FROM subjects WHERE acceptance_id IS NOT NULL) AS acceptance_ids,
       ARRAY(SELECT DISTINCT run_id FROM subjects WHERE run_id IS NOT NULL) AS run_ids;

-- name: items
SELECT id, key, details FROM attention_items
WHERE polled OR acceptance_id = ANY($1::bigint[]) OR run_id = ANY($2::bigint[]);

-- name: delete
DELETE FROM attention_items WHERE id = ANY($1::bigint[]);

-- name: put
INSERT INTO attention_items (
    key, kind, job_id, acceptance_id, execution_id, run_id, since, details, polled, announce_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
ON CONFLICT (key) DO UPDATE SET execution_id = excluded.execution_id, details = excluded.details, polled = excluded.polled;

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
