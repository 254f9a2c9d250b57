-- name: acceptances
SELECT a.id, a.job_id, a.acceptance_no, a.processing_date, a.purged_at IS NOT NULL AS purged, a.currency,
       latest.id AS execution_id, latest.round_no AS rounds, latest.status
FROM (
    SELECT * FROM acceptances
    WHERE ($1::text IS NULL OR job_id = $1) AND ($2::date IS NULL OR processing_date = $2)
      AND ($3::integer IS NULL OR acceptance_no = $3) AND ($6::text[] IS NULL OR job_id = ANY($6))
      AND ($4::bigint = 0 OR CASE WHEN $7 THEN id < $4 ELSE id > $4 END)
    -- A day's files are sorted: by the index of ids, a day with few would be sought through all history.
    ORDER BY CASE WHEN $2 IS NOT NULL THEN CASE WHEN $7 THEN -id ELSE id + 0 END END, CASE WHEN $7 THEN id END DESC, id
    LIMIT $5
) a
CROSS JOIN LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id ORDER BY round_no DESC LIMIT 1) latest
ORDER BY CASE WHEN $7 THEN -a.id ELSE a.id END;

-- name: numbers
SELECT id, acceptance_no FROM acceptances WHERE id = ANY($1::bigint[]);

-- name: dates
-- A row for each currency, since sums are never added over those.
SELECT a.processing_date, a.currency, array_agg(a.id) AS ids
FROM acceptances a
WHERE ($1::text IS NULL OR a.job_id = $1) AND a.processing_date = ANY($2::date[])
  AND ($3::integer IS NULL OR a.acceptance_no = $3) AND ($4::text[] IS NULL OR a.job_id = ANY($4))
GROUP BY a.processing_date, a.currency
ORDER BY a.processing_date, a.currency;
