-- name: list
WITH matching AS NOT MATERIALIZED (
    SELECT i.* FROM attention_items i LEFT JOIN runs r ON r.id = i.run_id
    WHERE i.kind <> 'completed' AND ($1::text IS NULL OR job_id = $1) AND ($2::text IS NULL OR i.kind = $2)
      AND ($3::bigint IS NULL OR execution_id = $3) AND ($4 OR acknowledged_by IS NULL)
      AND is_own_item(i, r, $7, $8)
)
SELECT *, (SELECT count(*) FROM matching) AS total FROM matching
WHERE $5::bigint = 0 OR id < $5
ORDER BY id DESC LIMIT $6;

-- name: lock
SELECT * FROM attention_items WHERE id = $1 AND kind <> 'completed' FOR UPDATE;

-- name: acknowledge
UPDATE attention_items SET acknowledged_by = $2 WHERE id = $1;
