-- name: acceptances
SELECT a.id, a.job_id, a.acceptance_no, a.processing_date, a.registered_at, a.columns, a.digest,
       a.purged_at IS NOT NULL AS is_purged, e.id AS execution_id, e.total AS records,
       coalesce(c.counts_for, a.processing_date) AS counts_for,
       CASE WHEN c.skipped > 0 THEN c.continues ELSE '{}' END AS rest_of,
       (SELECT coalesce(json_agg(json_build_array(basis, of_ids, fields)), '[]')
        FROM fingerprint_sets WHERE acceptance_id = a.id) AS sets,
       CASE WHEN a.erased_at IS NOT NULL THEN ARRAY(
           SELECT basis FROM fingerprint_sets WHERE acceptance_id = a.id AND NOT lacks_erased) END AS from_before_erasure
FROM acceptances a, LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id AND round_no = 1 LIMIT 1) e
LEFT JOIN LATERAL (SELECT * FROM comparisons WHERE acceptance_id = a.id LIMIT 1) c ON true
WHERE a.id = ANY($1::bigint[])
ORDER BY a.id;

-- name: candidates
-- Of the period from $2 to $3, the newest first: the last $4, and those with the digest $5. With ids of
-- basis $6 it is all instead, but those whose outline shows that they share no id with $7 and $8.
SELECT id FROM (
    SELECT id, digest, row_number() OVER (ORDER BY acceptance_no DESC) AS age FROM acceptances a
    WHERE job_id = $1 AND ($2::date IS NULL OR coalesce(
        (SELECT counts_for FROM comparisons WHERE acceptance_id = a.id), processing_date) BETWEEN $2 AND $3)
) a
WHERE digest = $5 OR CASE WHEN $6::bigint IS NULL THEN age <= $4 ELSE (
    SELECT (stems = '{}') IS TRUE OR (stems && $7 AND endings && $8) IS NOT FALSE
    FROM fingerprint_sets WHERE acceptance_id = a.id AND basis = $6) IS NOT FALSE END
ORDER BY age;

-- name: numbered
SELECT id FROM acceptances WHERE job_id = $1 AND acceptance_no = ANY($2::integer[]);

-- name: linked
-- The acceptances that one of these continues, and those that continue one of these.
SELECT unnest(continues) FROM comparisons WHERE acceptance_id = ANY($1::bigint[])
UNION
SELECT acceptance_id FROM comparisons WHERE continues <> '{}' AND continues && $1::bigint[];

-- name: destinations
SELECT j.id, j.spec AS job, s.spec AS service
FROM jobs j JOIN online_services s ON s.code = j.online_service
WHERE j.id = ANY($1::text[]);

-- name: bodies
SELECT seq, (SELECT body FROM records WHERE execution_id = $1 AND seq = wanted.seq)
FROM unnest($2::integer[]) AS wanted (seq);
