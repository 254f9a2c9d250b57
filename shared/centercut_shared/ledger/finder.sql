-- name: job
-- An id of several fields finds no record by one of them.
SELECT CASE WHEN spec ->> 'id_field' NOT LIKE '[%' THEN spec ->> 'id_field' END AS id_field FROM jobs WHERE id = $1;

-- name: acceptances
-- From number $4 on, or from the start if that is 0; backwards if $5. Round 1 has every record.
SELECT a.id, a.acceptance_no, a.columns, a.amount_field, a.purged_at IS NOT NULL AS purged,
       e.id AS execution_id,
       (SELECT seq FROM records WHERE execution_id = e.id ORDER BY seq DESC LIMIT 1) AS last_seq,
       (SELECT a.sequence_key FROM key_index WHERE execution_id = e.id ORDER BY part LIMIT 1) AS indexed_key
FROM acceptances a JOIN executions e ON e.acceptance_id = a.id AND e.round_no = 1
WHERE a.job_id = $1 AND ($2::date IS NULL OR a.processing_date = $2) AND ($3::integer IS NULL OR a.acceptance_no = $3)
  AND ($4::bigint = 0 OR CASE WHEN $5 THEN a.acceptance_no <= $4 ELSE a.acceptance_no >= $4 END)
ORDER BY CASE WHEN $5 THEN -a.acceptance_no ELSE a.acceptance_no END;

-- name: by_index
-- Statistics do not know a new execution.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
