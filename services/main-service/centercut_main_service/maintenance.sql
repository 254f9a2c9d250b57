-- name: now_if_any
-- Spares an idle replica the other queries.
SELECT now() FROM executions e JOIN jobs j ON j.id = e.job_id
WHERE e.status IN ('registered', 'running', 'stopped') AND j.spec ->> 'auto_execution' <> 'never'
LIMIT 1;

-- name: candidates
-- Per automatic job, the execution that is running, or else the oldest that may run. Stop-all holds a
-- job still: starting its next acceptance would defeat the stop, and block resume-all.
SELECT DISTINCT ON (e.job_id) e.id, e.status, e.automatic, j.spec
FROM executions e
JOIN jobs j ON j.id = e.job_id
JOIN acceptances a ON a.id = e.acceptance_id
WHERE e.status IN ('registered', 'running', 'stopping', 'stopped')
  AND j.spec ->> 'auto_execution' <> 'never'
  AND e.acceptance_id <> ALL($2::bigint[]) AND NOT needs_reconciling(e.id)
  AND CASE e.status
          WHEN 'registered' THEN a.processing_date <= $1
          WHEN 'stopped' THEN e.cause = 'window_closed'
          ELSE true
      END
  AND (e.status = 'running' OR NOT EXISTS (
      SELECT FROM executions held WHERE held.job_id = e.job_id AND held.status = 'stopped' AND held.stopped_with_all))
ORDER BY e.job_id, e.status IN ('running', 'stopping') DESC, a.acceptance_no;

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
