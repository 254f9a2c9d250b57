-- name: contradictions
SELECT e.id AS execution_id, e.job_id, e.acceptance_id, e.round_no, a.acceptance_no, c.*
FROM acceptances a
JOIN executions e ON e.acceptance_id = a.id
CROSS JOIN LATERAL (
    SELECT cause, array_agg(seq ORDER BY seq) AS seqs, max(at) AS since
    FROM contradictions WHERE execution_id = e.id GROUP BY cause
) c
WHERE a.id = ANY($1::bigint[]);
