-- name: list
WITH matching AS NOT MATERIALIZED (
    SELECT i.* FROM attention_items i LEFT JOIN runs r ON r.id = i.run_id
    WHERE i.kind <> 'completed' AND ($1::text IS NULL OR job_id = $1) AND ($2::text IS NULL OR i.kind = $2)
      AND ($3::bigint IS NULL OR execution_id = $3) AND ($4 OR acknowledged_by IS NULL)
      AND is_own_item(i, r, $7, $8)
      AND ($9::integer IS NULL OR (SELECT acceptance_no FROM acceptances WHERE id = i.acceptance_id) = $9)
)
SELECT *, (SELECT json_object_agg(kind, count) FROM (SELECT kind, count(*) FROM matching GROUP BY kind) kinds) AS by_kind
FROM matching
WHERE ($5::bigint = 0 OR id < $5)
  AND ($10::integer IS NULL OR id IN (
      SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY kind ORDER BY id DESC) AS place FROM matching) ranked
      WHERE place <= $10))
ORDER BY id DESC LIMIT $6;

-- name: lock
SELECT * FROM attention_items WHERE id = $1 AND kind <> 'completed' FOR UPDATE;

-- name: acknowledge
UPDATE attention_items SET acknowledged_by = $2 WHERE id = $1;
