-- name: now_if_any
-- Spares an idle replica the other queries.
SELECT now() FROM executions e JOIN jobs j ON j.id = e.job_id
WHERE e.status IN ('registered', 'running', 'stopped')
  AND (j.spec ->> 'auto_execution' <> 'never' OR e.cause = 'window_closed'
       OR coalesce(j.spec -> 'calendar', j.spec -> 'cutoff', j.spec -> 'retry_at') IS NOT NULL)
LIMIT 1;

-- name: candidates
-- Per job, the execution that is running, or else the oldest that goes by itself. A date may have come for the job
-- before it has for the server ($1), so each of the next two has its own oldest.
SELECT * FROM (
    SELECT DISTINCT ON (e.job_id, greatest(first.not_before, $1))
           e.id, e.status, e.starts, j.spec, a.acceptance_no, first.not_before,
           CASE e.status WHEN 'registered' THEN j.spec ->> 'auto_execution' <> 'never' ELSE e.automatic END AS automatic,
           (e.plan ->> 'send_until')::timestamptz AS send_until, e.plan -> 'out_of_hours' IS NOT NULL AS out_of_hours,
           calendar_of(e.job_id) AS calendar
    FROM executions e
    JOIN jobs j ON j.id = e.job_id
    JOIN acceptances a ON a.id = e.acceptance_id
    CROSS JOIN LATERAL (
        SELECT CASE WHEN e.status = 'registered' AND e.round_no = 1 THEN a.processing_date END) first (not_before)
    WHERE e.status IN ('registered', 'running', 'stopping', 'stopped')
      AND (e.status IN ('running', 'stopping') OR goes_by_itself(e, j.spec) AND greatest(first.not_before, $1) <= $1::date + 2
           AND e.acceptance_id <> ALL($2::bigint[]) AND NOT needs_reconciling(e.id))
    ORDER BY e.job_id, greatest(first.not_before, $1), e.status IN ('running', 'stopping') DESC, a.acceptance_no
) oldest
ORDER BY acceptance_no;

-- name: settled
-- Not once a person has taken it in hand, or has stopped all work since; and not long after the
-- answers came, when nobody expects it any more. The notes may be many, so they come last.
SELECT e.id FROM execution_views e
WHERE e.status = 'stopped' AND e.cause = 'in_doubt' AND ($1::bigint IS NULL OR e.id = $1)
  AND CASE WHEN e.in_doubt > 0 THEN false
           WHEN (SELECT true FROM outcome_notes
                 WHERE execution_id = e.id AND source = 'operator' AND at > e.ended_at LIMIT 1) THEN false
           ELSE (SELECT true FROM outcome_notes
                 WHERE execution_id = e.id AND source = 'late' AND state IS NOT NULL
                   AND at > greatest(e.resumed_at, now() - interval '1 hour') LIMIT 1)
      END
  AND NOT EXISTS (SELECT FROM executions held WHERE held.status = 'stopped' AND held.stopped_with_all
                                                AND held.ended_at > e.resumed_at);
