-- name: tallies
-- `zero` is null for an acceptance that has no amounts.
SELECT id AS acceptance_id, (SELECT amount * 0 FROM executions WHERE acceptance_id = given.id AND round_no = 1) AS zero, t.*
FROM unnest($1::bigint[]) AS given (id), LATERAL (
    SELECT part, state, error_code, successor_id, present_id, sum(records)::bigint AS records, sum(amount) AS amount
    FROM present_tallies(id) GROUP BY 1, 2, 3, 4, 5
    HAVING sum(records) <> 0 OR sum(amount) <> 0
) t;
