-- A mark covers a call. The constraint stops a rescuer of 0.2.0, which would put only the first record of a
-- batch in doubt and leave the others to be sent again.
ALTER TABLE lanes ADD COLUMN batch integer[];
ALTER TABLE lanes ADD CONSTRAINT batch_has_mark CHECK (batch IS NULL OR mark IS NOT NULL) NOT VALID;
ALTER TABLE outcomes ADD COLUMN batch integer[];

CREATE OR REPLACE FUNCTION write_journal_2(
    writer bigint, writer_epoch integer, node_name text, node_clock float8, new_outcomes text, moves text
) RETURNS integer[] LANGUAGE plpgsql
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    m record;
    refused integer[] := '{}';
BEGIN
    -- The fence. The rescuer deletes this row, so it waits for this commit, and no later one gets through.
    PERFORM FROM owners WHERE id = writer AND epoch = writer_epoch FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;

    IF new_outcomes IS NOT NULL THEN
        INSERT INTO outcomes (execution_id, seq, turn, amount, state, call_us, http_status, response,
                              error_code, key, holds, recheck, resend_until, next_seq, node, captured, by_rule,
                              batch)
        SELECT execution_id, seq, turn, amount, state, call_us, http_status, response, error_code, key,
               holds IS TRUE, recheck IS TRUE, now() + make_interval(secs => resend_until - node_clock),
               next_seq, node_name, captured::json, by_rule IS TRUE, batch
        FROM json_to_recordset(new_outcomes::json) AS o (
            execution_id bigint, seq integer, turn integer, amount numeric, state outcome_state, call_us integer,
            http_status smallint, response text, error_code text, key text, holds boolean, recheck boolean,
            resend_until float8, captured text, by_rule boolean, batch integer[], next_seq integer);
    END IF;
    IF moves IS NULL THEN
        RETURN refused;
    END IF;

    FOR m IN SELECT * FROM json_to_recordset(moves::json) AS given (
        position integer, execution_id bigint, lane integer, turn integer, mark integer, cursor integer,
        remaining integer, release boolean, batch integer[])
    LOOP
        UPDATE lanes l
        SET turn = m.turn, mark = m.mark, batch = m.batch, cursor = m.cursor, remaining = m.remaining,
            owner_id = CASE WHEN NOT m.release THEN writer END,
            claimed_at = CASE WHEN l.owner_id IS NULL THEN now() ELSE l.claimed_at END
        WHERE l.execution_id = m.execution_id AND l.lane = m.lane
          AND CASE WHEN l.owner_id IS NULL THEN l.turn = m.turn - 1
                   ELSE l.turn = m.turn AND l.owner_id = writer END;
        IF NOT FOUND THEN
            refused := refused || m.position;
        END IF;
    END LOOP;
    RETURN refused;
END $$;
