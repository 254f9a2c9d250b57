-- name: rounds
-- Each acceptance with its latest round. Counts are over all its rounds, and each has its `_amount`.
SELECT a.id AS acceptance_id, a.job_id, a.acceptance_no, a.processing_date, a.currency, a.registered_at AS came_at,
       a.cancelled_at IS NOT NULL AS is_cancelled, a.purged_at IS NOT NULL AS is_purged,
       e.id AS execution_id, e.round_no, e.status, e.cause, e.reason, e.reason_code, e.starts, needs_reconciling(e.id),
       e.registered_at, e.resumed_at, e.ended_at,
       j.spec ->> 'enabled' IS DISTINCT FROM 'false' AS is_enabled,
       (SELECT goes_by_itself(x, j.spec) FROM executions x WHERE x.id = e.id) AS goes_by_itself,
       coalesce(j.spec ->> 'auto_execution' <> 'never', false) AS is_automatic,
       is_correction(a.id), every_round.first_started_at,
       d.spec AS deadline, d.set_at AS deadline_set_at, calendar_of(a.job_id) AS calendar,
       every_round.has_round_due, run.*,
       t.succeeded, e.amount * 0 + t.succeeded_amount AS succeeded_amount,
       t.accepted, e.amount * 0 + t.accepted_amount AS accepted_amount,
       (SELECT min(sent_at + make_interval(secs => within_s)) FROM follow_ups WHERE execution_id = ANY(every_round.ids))
           AS results_due_at,
       t.in_doubt, e.amount * 0 + t.in_doubt_amount AS in_doubt_amount,
       c.records AS unmended, e.amount * 0 + c.amount AS unmended_amount, every_round.late_failures,
       e.total - t.done AS pending, e.amount - t.done_amount AS pending_amount
FROM acceptances a
JOIN jobs j ON j.id = a.job_id
LEFT JOIN deadlines d ON d.job_id = a.job_id
CROSS JOIN LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id ORDER BY round_no DESC LIMIT 1) e
CROSS JOIN LATERAL (
    SELECT array_agg(id) AS ids, count(next_round_at) > 0 AS has_round_due, sum(late_failures) AS late_failures,
           min(started_at) AS first_started_at
    FROM executions WHERE acceptance_id = a.id
) every_round
CROSS JOIN LATERAL (
    SELECT count(*) FILTER (WHERE e.registered_automatically OR e.round_no = first_round) > 0 AS has_run_to_start_it
    FROM runs WHERE status = 'running' AND kind = 'job' AND acceptance_id = a.id AND first_round IS NOT NULL
) run
CROSS JOIN LATERAL (
    SELECT coalesce(sum(records) FILTER (WHERE state = 'succeeded'), 0)::bigint AS succeeded,
           coalesce(sum(amount) FILTER (WHERE state = 'succeeded'), 0) AS succeeded_amount,
           coalesce(sum(records) FILTER (WHERE state = 'accepted'), 0)::bigint AS accepted,
           coalesce(sum(amount) FILTER (WHERE state = 'accepted'), 0) AS accepted_amount,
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
