-- name: first
SELECT left(match, $3) AS match, execution_id, seq, state, amount, listed, first_row AS row, listed_amount,
       listed_status, settled_as
FROM findings WHERE finding = $1 ORDER BY seq, first_row LIMIT $2;

-- name: forget_others
DELETE FROM reconciliations WHERE acceptance_id = (SELECT acceptance_id FROM reconciliations WHERE id = $1) AND id <> $1;

-- name: open
INSERT INTO reconciliations (acceptance_id, fields) VALUES ($1, $2) RETURNING id;

-- name: store
INSERT INTO kept_findings (reconciliation_id, finding, position, match, execution_id, seq, state, amount, listed,
                           first_row, listed_amount, listed_status)
SELECT $1, finding, row_number() OVER (PARTITION BY finding ORDER BY seq, first_row), left(match, $2),
       execution_id, seq, state, amount, listed, first_row, listed_amount, listed_status
FROM findings;

-- name: store_settled
UPDATE kept_findings k SET settled_as = f.settled_as
FROM findings f WHERE k.reconciliation_id = $1 AND (k.finding, k.seq) = (f.finding, f.seq) AND f.settled_as IS NOT NULL;

-- name: complete
UPDATE reconciliations SET summary = $2, made_by = $3 WHERE id = $1 RETURNING made_at;

-- name: latest
SELECT * FROM reconciliations WHERE acceptance_id = $1;

-- name: page
SELECT *, first_row AS row FROM kept_findings
WHERE reconciliation_id = $1 AND finding = $2 AND position BETWEEN $3::integer + 1 AND $3 + $4::integer ORDER BY position;
