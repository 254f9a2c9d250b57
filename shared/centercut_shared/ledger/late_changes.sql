-- name: apply
-- Outcomes in one of the states $3 become $4. A failure gets its key back, for the check of a next round's
-- order, but holds nothing: the records behind it have been sent. `next_seq` stays, as a link in a chain of marks.
WITH given AS MATERIALIZED (
    SELECT *, (SELECT ctid FROM outcomes WHERE execution_id = $1 AND seq = g.seq) AS place
    FROM json_to_recordset($2::text::json) AS g (seq integer, error_code text, response text, captured text, note text)
), changed AS (
    UPDATE outcomes o
    SET state = $4::outcome_state, holds = false, by_rule = true, error_code = coalesce(g.error_code, $5),
        response = coalesce(g.response, o.response), captured = coalesce(g.captured::json, o.captured),
        key = CASE WHEN $4 <> 'succeeded' THEN (SELECT key FROM records WHERE execution_id = $1 AND seq = o.seq) END
    FROM given g
    WHERE o.ctid = ANY(ARRAY(SELECT place FROM given)) AND o.seq = g.seq AND o.state::text = ANY($3::text[])
    RETURNING o.seq, g.note
), noted AS (
    INSERT INTO outcome_notes (execution_id, seq, source, actor, state, note)
    SELECT $1, seq, $6, $7, $4::text, note FROM changed
), of_undo AS (
    INSERT INTO returned_undos
    SELECT execution_id, seq FROM changed, (
        SELECT execution_id FROM handovers
        WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = $1) AND is_undo AND $4 = 'returned'
    ) undo
    ON CONFLICT DO NOTHING
), counted AS (
    UPDATE executions SET late_failures = late_failures + (SELECT count(*) FROM changed)
    WHERE id = $1 AND $4 <> 'succeeded' AND EXISTS (SELECT FROM changed)
    RETURNING acceptance_id
), marked AS (
    INSERT INTO attention_marks (acceptance_id) SELECT acceptance_id FROM counted
)
SELECT ARRAY(SELECT seq FROM changed);
