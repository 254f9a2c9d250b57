-- name: acceptances
-- Round 1 has the acceptance's total.
SELECT a.id, a.job_id, a.acceptance_no, a.processing_date, a.purged_at IS NOT NULL AS purged, a.currency,
       first.total, first.amount, latest.id AS execution_id, latest.round_no AS rounds, latest.status,
       corrected.records AS corrected, first.amount * 0 + corrected.amount AS corrected_amount
FROM (
    SELECT * FROM acceptances
    WHERE ($1::text IS NULL OR job_id = $1) AND ($2::date IS NULL OR processing_date = $2)
      AND ($3::integer IS NULL OR acceptance_no = $3) AND id > $4 AND ($6::text[] IS NULL OR job_id = ANY($6))
    ORDER BY id LIMIT $5
) a
CROSS JOIN LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id ORDER BY round_no LIMIT 1) first
CROSS JOIN LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id ORDER BY round_no DESC LIMIT 1) latest
CROSS JOIN LATERAL (
    SELECT coalesce(sum(records), 0)::bigint AS records, coalesce(sum(amount), 0) AS amount FROM corrected_tallies
    WHERE execution_id = ANY(ARRAY(SELECT id FROM executions WHERE acceptance_id = a.id))
) corrected
ORDER BY a.id;

-- name: dates
-- A row for each currency, since sums are never added over those.
SELECT a.processing_date, a.currency, array_agg(a.id) AS ids, sum(e.total) AS total, sum(e.amount) AS amount,
       coalesce(array_agg(a.id) FILTER (WHERE a.cancelled_at IS NOT NULL), '{}') AS cancelled_ids,
       coalesce(sum(e.total) FILTER (WHERE a.cancelled_at IS NOT NULL), 0) AS cancelled_total,
       sum(e.amount) FILTER (WHERE a.cancelled_at IS NOT NULL) AS cancelled_amount
FROM acceptances a
CROSS JOIN LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id ORDER BY round_no LIMIT 1) e
WHERE ($1::text IS NULL OR a.job_id = $1) AND a.processing_date = ANY($2::date[])
  AND ($3::integer IS NULL OR a.acceptance_no = $3) AND ($4::text[] IS NULL OR a.job_id = ANY($4))
GROUP BY a.processing_date, a.currency
ORDER BY a.processing_date, a.currency;

-- name: tallies
-- A record that was re-registered counts in the later round, so the moved ones are left out.
SELECT e.acceptance_id, t.*
FROM executions e
CROSS JOIN LATERAL (
    SELECT state, error_code, sum(records)::bigint AS records, sum(amount) AS amount
    FROM current_tallies WHERE execution_id = e.id AND NOT moved
    GROUP BY state, error_code
) t
WHERE e.acceptance_id = ANY($1::bigint[]);
