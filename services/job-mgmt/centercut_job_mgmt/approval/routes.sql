-- name: first
SELECT seq, amount, body AS record FROM records WHERE execution_id = $1 ORDER BY seq LIMIT $2;

-- name: largest
-- By size, so that a large credit among debits shows too.
SELECT seq, amount, body AS record FROM records
WHERE execution_id = $1 AND amount IS NOT NULL
ORDER BY abs(amount) DESC, seq LIMIT $2;

-- name: earlier
SELECT acceptance_no FROM acceptances WHERE job_id = $1 AND acceptance_no < $2 AND cancelled_at IS NULL
ORDER BY acceptance_no DESC LIMIT $3;
