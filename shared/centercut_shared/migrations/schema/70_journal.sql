-- The two statements of the hot path. They are functions so that their plans are cached behind any
-- pooler, and pinned to the indexes: statistics know nothing yet of a file that was just registered.

CREATE TYPE chunk_record AS (
    seq integer, key text, amount text, body text,
    -- Its outcome so far, if the lane is walked again; and the first outcome that blocks its key.
    state text, recheck boolean, resend_for_s float8, blocker text
);

-- The records after a lane's cursor: `max_records` at most, and little more than `max_bytes`.
-- None if the execution has moved on from `at_revision`.
CREATE FUNCTION read_chunk(
    of_execution bigint, at_revision integer, by_key boolean, of_lane integer, after_seq integer,
    max_records integer, max_bytes integer
) RETURNS SETOF chunk_record LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    any_blocker boolean;
BEGIN
    PERFORM FROM executions WHERE id = of_execution AND revision = at_revision AND status = 'running';
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF by_key THEN
        PERFORM FROM outcomes
        WHERE execution_id = of_execution AND key IS NOT NULL AND (holds OR state IN ('in_doubt', 'waiting'))
        ORDER BY key LIMIT 1;
    END IF;
    any_blocker := by_key AND FOUND;

    RETURN QUERY
    SELECT r.seq, r.key, r.amount::text, r.body, o.state::text, o.recheck,
           extract(epoch FROM o.resend_until - now())::float8, b.state::text
    FROM (
        SELECT *, sum(octet_length(body)) OVER (ROWS UNBOUNDED PRECEDING) - octet_length(body) AS bytes_before
        FROM (
            (SELECT seq, key, amount, body FROM records
             WHERE NOT by_key AND execution_id = of_execution AND seq > after_seq AND seq <= of_lane
             ORDER BY seq LIMIT max_records)
            UNION ALL
            -- Written as a range in (lane, seq), an order that only records_by_lane can give.
            (SELECT seq, key, amount, body FROM records
             WHERE by_key AND execution_id = of_execution
               AND (lane, seq) > (of_lane, after_seq) AND lane <= of_lane
             ORDER BY lane, seq LIMIT max_records)
        ) ahead
    ) r
    LEFT JOIN LATERAL (
        SELECT state, recheck, resend_until FROM outcomes
        WHERE execution_id = of_execution AND seq = r.seq LIMIT 1
    ) o ON true
    LEFT JOIN LATERAL (
        SELECT state FROM outcomes
        WHERE any_blocker AND execution_id = of_execution AND (key, seq) < (r.key, r.seq) AND key >= r.key
          AND (holds OR state IN ('in_doubt', 'waiting'))
        ORDER BY key, seq LIMIT 1
    ) b ON true
    WHERE r.bytes_before < max_bytes;
END $$;

-- One group commit for all threads of a node. A move claims, marks or releases a lane.
-- Both lists are JSON, which a node encodes in a tenth of the time that arrays of rows take.
-- Returns the positions of the moves that were refused, or null if the writer is fenced.
CREATE FUNCTION write_journal_2(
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

-- For cutting a range into lanes: the seqs of a later round have gaps.
CREATE FUNCTION seqs_after(of_execution bigint, after_seq integer, how_many integer)
RETURNS SETOF integer LANGUAGE sql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
    SELECT seq FROM records WHERE execution_id = of_execution AND seq > after_seq ORDER BY seq LIMIT how_many
$$;
