-- name: keep
INSERT INTO outcomes_set_aside (execution_id, seq, outcome)
SELECT $1, * FROM unnest($2::integer[], $3::text[])
ON CONFLICT DO NOTHING;

-- name: free_lane
-- As after a rescue, the cursor stays where the chunk began.
UPDATE lanes SET owner_id = NULL, mark = NULL, batch = NULL
WHERE execution_id = $1 AND lane = $2 AND turn = $3 AND owner_id = $4;

-- name: read
SELECT outcome FROM outcomes_set_aside WHERE execution_id = $1 ORDER BY seq;

-- name: forget
DELETE FROM outcomes_set_aside WHERE execution_id = $1 AND seq = $2;

-- name: store
INSERT INTO outcomes (execution_id, seq, turn, amount, state, call_us, http_status, response, error_code, key,
                      holds, recheck, resend_until, node, captured, by_rule, batch)
SELECT execution_id, seq, turn, amount, state, call_us, http_status, response, error_code, key,
       holds IS TRUE, recheck IS TRUE, resend_until, node, captured::json, by_rule IS TRUE, batch
FROM json_to_recordset($1::text::json) AS o (
    execution_id bigint, seq integer, turn integer, amount numeric, state outcome_state, call_us integer,
    http_status smallint, response text, error_code text, key text, holds boolean, recheck boolean,
    resend_until timestamptz, node text, captured text, by_rule boolean, batch integer[])
ON CONFLICT DO NOTHING;
