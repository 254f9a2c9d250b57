-- name: situations
-- `failures` are those that a plain re-registration would take: not skipped ($2), corrected or in a later round.
SELECT e.*, a.purged_at, a.erased_at, needs_reconciling(e.id), (SELECT reason FROM latest_loss) AS loss,
       j.spec AS job, s.spec AS service, calendar_of(e.job_id) AS calendar, clock_timestamp() AS now,
       p.acceptance_id IS NOT NULL AS has_row, p.destination, p.is_rejected,
       latest.round_no AS latest_round_no, latest.status AS latest_status,
       earlier.id AS earlier_id, earlier.acceptance_no AS earlier_no,
       (SELECT sum(records) > 0 FROM present_tallies(earlier.id) WHERE part = 'own' AND state = 'held') AS earlier_holds,
       (SELECT id FROM executions WHERE job_id = e.job_id AND status IN ('running', 'stopping')) AS running_id,
       EXISTS (SELECT FROM executions WHERE acceptance_id = a.id AND next_round_at IS NOT NULL) AS has_round_due,
       EXISTS (SELECT FROM outcomes_set_aside WHERE execution_id = e.id) AS has_set_aside,
       CASE e.failed WHEN 0 THEN 0 ELSE
           (SELECT coalesce(sum(records), 0)::integer FROM current_tallies
            WHERE execution_id = e.id AND state = 'failed' AND NOT moved AND error_code IS DISTINCT FROM $2)
           - (SELECT coalesce(sum(records), 0)::integer FROM corrected_in_round(e.id)
              WHERE state = 'failed' AND error_code <> $2)
       END AS failures
FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted (id, place)
-- The LIMITs keep these look-ups, whatever the statistics say.
CROSS JOIN LATERAL (SELECT * FROM execution_views WHERE id = wanted.id LIMIT 1) e
CROSS JOIN LATERAL (SELECT id, purged_at, erased_at FROM acceptances WHERE id = e.acceptance_id LIMIT 1) a
CROSS JOIN LATERAL (SELECT spec, online_service FROM jobs WHERE id = e.job_id LIMIT 1) j
CROSS JOIN LATERAL (SELECT spec FROM online_services WHERE code = j.online_service LIMIT 1) s
CROSS JOIN LATERAL (
    SELECT round_no, status FROM executions WHERE acceptance_id = a.id ORDER BY round_no DESC LIMIT 1
) latest
LEFT JOIN LATERAL (SELECT * FROM approvals WHERE acceptance_id = a.id LIMIT 1) p ON true
LEFT JOIN LATERAL (
    SELECT id, acceptance_no FROM unfinished_of(e.job_id)
    WHERE e.sequence_key IS NOT NULL AND e.status IN ('registered', 'stopped', 'abnormal_termination')
      AND acceptance_no < e.acceptance_no
    ORDER BY acceptance_no LIMIT 1
) earlier ON true
ORDER BY wanted.place;
