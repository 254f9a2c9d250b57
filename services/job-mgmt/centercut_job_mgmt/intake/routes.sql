-- name: find
-- The page is cut first. EXISTS might be answered for every acceptance at once.
SELECT a.*, e.id AS execution_id, e.total AS records, e.amount, c.skipped, c.corrects,
       c.changed_after_sending, c.changed_rows,
       (SELECT true FROM unfinished_acceptances u WHERE u.id = a.id) IS NOT NULL AS unfinished
FROM (
    SELECT * FROM acceptances
    WHERE job_id = $1 AND acceptance_no > $2::bigint AND ($4::date IS NULL OR processing_date = $4)
    ORDER BY acceptance_no LIMIT $3
) a
CROSS JOIN LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id AND round_no = 1 LIMIT 1) e
LEFT JOIN LATERAL (SELECT * FROM comparisons WHERE acceptance_id = a.id LIMIT 1) c ON true
ORDER BY a.acceptance_no;

-- name: job_exists
SELECT true FROM jobs WHERE id = $1;
