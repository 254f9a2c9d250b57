-- name: any_not_compared
-- From acceptance number $2 on: one that has no fingerprints on basis $3, or lies outside the last $4, or is
-- of another processing date than $5. A null sets no bound.
SELECT EXISTS (
    SELECT FROM acceptances a
    WHERE job_id = $1 AND acceptance_no >= $2
      AND ((SELECT true FROM fingerprint_sets WHERE acceptance_id = a.id AND basis = $3) IS NULL
           OR acceptance_no <= (SELECT max(acceptance_no) FROM acceptances WHERE job_id = $1) - $4::integer
           OR processing_date <> $5::date));

-- name: any_withdrawn
-- Whether an operator skipped (error code $3) one of the seqs $2. A purged acceptance no longer says.
SELECT purged_at IS NOT NULL OR EXISTS (
    SELECT seq FROM outcomes
    WHERE execution_id = ANY(ARRAY(SELECT id FROM executions WHERE acceptance_id = $1))
      AND state <> 'succeeded' AND NOT moved AND error_code = $3
    INTERSECT SELECT unnest($2::integer[]))
FROM acceptances WHERE id = $1;
