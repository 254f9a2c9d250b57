-- name: by_index
SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;

-- name: doubts
-- A doubt about a whole batch holds the reply to all of it, which says nothing of one record.
-- The state is a range, so that only outcomes_unsuccessful gives the order.
SELECT seq, at, http_status, response, by_rule, resend_until IS NOT NULL AS may_have_been_resent FROM outcomes
WHERE execution_id = $1 AND state <> 'succeeded' AND (state, seq) > ('in_doubt', $2) AND state <= 'in_doubt'
  AND http_status BETWEEN 200 AND 299 AND response IS NOT NULL AND error_code NOT LIKE 'BATCH\_%'
ORDER BY state, seq

-- name: page
SELECT d.*, (SELECT body FROM records WHERE execution_id = $1 AND seq = d.seq) FROM ({doubts} LIMIT $3) d;

-- name: count_new
SELECT count(*) FROM (
    SELECT FROM ({doubts}) d WHERE NOT by_rule AND at > (SELECT resumed_at FROM executions WHERE id = $1) LIMIT $3
) new;

-- name: one
SELECT seq, http_status, response, (SELECT body FROM records WHERE execution_id = $1 AND seq = $2)
FROM outcomes WHERE execution_id = $1 AND seq = $2 AND http_status IS NOT NULL AND response IS NOT NULL;

-- name: settle
WITH given AS MATERIALIZED (
    SELECT *, (SELECT ctid FROM outcomes WHERE execution_id = $1 AND seq = g.seq) AS place
    FROM json_to_recordset($2::text::json) AS g (seq integer, state text, error_code text, captured text, holds boolean)
), settled AS (
    UPDATE outcomes o
    SET state = g.state::outcome_state, error_code = g.error_code, holds = g.holds, recheck = false, by_rule = true,
        captured = coalesce(g.captured::json, o.captured), key = CASE WHEN g.state = 'failed' THEN o.key END
    FROM given g
    WHERE o.ctid = ANY(ARRAY(SELECT place FROM given)) AND o.seq = g.seq AND o.state::text = 'in_doubt'
    RETURNING o.seq, g.state
)
INSERT INTO outcome_notes (execution_id, seq, source, actor, state, note)
SELECT $1, seq, 'rule', $3, state, 'its stored reply was judged again' FROM settled;
