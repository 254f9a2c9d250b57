-- name: execution
-- The live rate looks back ten seconds, and never past the last resume.
SELECT e.*, a.acceptance_no, a.processing_date, now(),
       a.registered_at AS came_at, d.spec AS deadline, d.set_at AS deadline_set_at, calendar_of(e.job_id) AS calendar,
       CASE e.status WHEN 'running' THEN latest.pace END AS pace,
       extract(epoch FROM latest.at - e.started_at)::float AS elapsed_s,
       (latest.done - recent.done) / nullif(extract(epoch FROM latest.at - recent.at), 0)::float AS live_rate,
       (latest.done - resumed.done) / nullif(extract(epoch FROM latest.at - resumed.at), 0)::float AS resumed_rate
FROM executions e
JOIN acceptances a ON a.id = e.acceptance_id
LEFT JOIN deadlines d ON d.job_id = e.job_id AND (e.status NOT LIKE 'processing%' OR d.set_at < e.ended_at)
LEFT JOIN LATERAL (
    SELECT * FROM progress_samples WHERE execution_id = e.id ORDER BY at DESC LIMIT 1
) latest ON true
LEFT JOIN LATERAL (
    SELECT * FROM progress_samples
    WHERE execution_id = e.id AND at >= greatest(e.started_at, e.resumed_at) ORDER BY at LIMIT 1
) resumed ON true
LEFT JOIN LATERAL (
    SELECT * FROM progress_samples
    WHERE execution_id = e.id AND at >= greatest(e.started_at, e.resumed_at, now() - interval '10 seconds')
    ORDER BY at LIMIT 1
) recent ON true
WHERE e.id = $1;

-- name: tallies
SELECT state, node, error_code, sum(records)::bigint AS records, sum(amount) AS amount,
       sum(calls)::bigint AS calls, sum(call_us)::bigint AS call_us, max(longest_call_us) AS longest_call_us
FROM current_tallies
WHERE execution_id = $1
GROUP BY state, node, error_code;

-- name: throughput
-- The count at up to $2 evenly spaced moments, a second or more apart, each interpolated between the
-- samples on either side of it: two index look-ups a point, however long the run.
WITH span AS (
    SELECT (SELECT at FROM progress_samples WHERE execution_id = $1 ORDER BY at LIMIT 1) AS first,
           (SELECT at FROM progress_samples WHERE execution_id = $1 ORDER BY at DESC LIMIT 1) AS last
), moments AS (
    SELECT last - (last - first) * (step::float / steps) AS at
    FROM span,
         LATERAL (SELECT least($2 - 1, greatest(1, extract(epoch FROM last - first)::integer)) AS steps) s,
         generate_series(0, steps) AS step
    WHERE last > first
)
SELECT m.at, before.done + coalesce((after.done - before.done)
           * extract(epoch FROM m.at - before.at) / extract(epoch FROM after.at - before.at), 0)::float AS done,
       before.pace ->> 'limited_by' AS limited_by
FROM moments m
CROSS JOIN LATERAL (
    SELECT * FROM progress_samples WHERE execution_id = $1 AND at <= m.at ORDER BY at DESC LIMIT 1
) before
LEFT JOIN LATERAL (
    SELECT * FROM progress_samples WHERE execution_id = $1 AND at > m.at ORDER BY at LIMIT 1
) after ON true
ORDER BY m.at;

-- name: has_amounts
SELECT amount IS NOT NULL FROM executions WHERE id = $1;

-- name: errors_of_round
SELECT state, nullif(error_code, '') AS error_code, moved, corrected,
       sum(records)::bigint AS records, sum(amount)::text AS sum
FROM (
    SELECT state::text, error_code, moved, false AS corrected, records, amount FROM current_tallies
    WHERE execution_id = $1 AND state IN ('failed', 'returned', 'in_doubt', 'held')
    UNION ALL
    SELECT state, error_code, false, sign > 0, sign * records, sign * amount
    FROM corrected_in_round($1), unnest(ARRAY[-1, 1]) AS sign WHERE state <> 'pending'
) parts
GROUP BY state, error_code, moved, corrected
HAVING sum(records) > 0
ORDER BY sum(records) DESC, error_code, state, moved, corrected;

-- name: errors_of_records
-- LIMIT 1 keeps each a look-up in the primary key, whatever the statistics say.
SELECT state, error_code, moved, corrected, count(*) AS records, coalesce(sum(amount), 0)::text AS sum
FROM (SELECT DISTINCT unnest($2::integer[]) AS seq) named
CROSS JOIN LATERAL (SELECT * FROM outcomes WHERE execution_id = $1 AND seq = named.seq LIMIT 1) o
CROSS JOIN LATERAL (
    SELECT count(*) > 0 AND NOT moved AS corrected FROM corrections
    WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = $1) AND seq = named.seq
) c
WHERE state IN ('failed', 'returned', 'in_doubt', 'held')
GROUP BY state, error_code, moved, corrected
ORDER BY count(*) DESC, error_code, state, moved, corrected;
