-- A record's present state, over all its rounds and corrections. Triggers keep what is stored here, so it
-- is exact whichever release or process changes an outcome.

-- A record's state in the last round of its acceptance that has it, from its outcome and that round's status.
CREATE FUNCTION state_name(state outcome_state, error_code text, status text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN state = 'failed' AND error_code = 'SKIPPED' THEN 'skipped'
                WHEN state <> 'waiting' THEN state::text
                WHEN status = 'cancelled' THEN 'cancelled'
                ELSE 'pending' END
$$;

-- What a purge keeps of the records that the service does not have. It has no content of theirs.
CREATE TABLE purged_unapplied (
    acceptance_id bigint NOT NULL,
    seq integer NOT NULL,
    execution_id bigint NOT NULL,
    state text NOT NULL,
    error_code text,
    amount numeric,
    PRIMARY KEY (acceptance_id, seq)
);

-- The records of an acceptance that are failed, held, returned, skipped or cancelled, whether or not a
-- later one has corrected them.
CREATE FUNCTION unapplied(of_acceptance bigint)
RETURNS TABLE (seq integer, execution_id bigint, state text, error_code text, amount numeric)
LANGUAGE sql STABLE AS $$
    SELECT seq, execution_id, state, error_code, amount FROM purged_unapplied WHERE acceptance_id = of_acceptance
    UNION ALL
    SELECT o.seq, e.id, state_name(o.state, o.error_code, e.status), o.error_code, o.amount
    FROM executions e, unnest('{failed,held,returned}'::text[]) AS wanted, LATERAL (
        -- The state is a range, so that only outcomes_unsuccessful gives the order.
        SELECT * FROM outcomes
        WHERE execution_id = e.id AND state <> 'succeeded' AND NOT moved
          AND (state, seq) > (wanted::outcome_state, 0) AND state <= wanted::outcome_state
        ORDER BY state, seq
    ) o
    WHERE e.acceptance_id = of_acceptance
    UNION ALL
    SELECT r.seq, e.id, 'cancelled', NULL, r.amount FROM executions e, LATERAL (
        SELECT seq, amount FROM records r
        WHERE execution_id = e.id AND 'waiting' = coalesce(
            (SELECT state FROM outcomes WHERE execution_id = e.id AND seq = r.seq), 'waiting')
        OFFSET 0
    ) r
    WHERE e.acceptance_id = of_acceptance AND e.status = 'cancelled'
$$;

-- One record over the rounds of its own acceptance. The LIMITs keep these look-ups, whatever the statistics say.
CREATE FUNCTION own_record(of_acceptance bigint, of_seq integer)
RETURNS TABLE (execution_id bigint, state text, error_code text, amount numeric) LANGUAGE sql STABLE AS $$
    (SELECT e.id, state_name(o.state, o.error_code, e.status), o.error_code, r.amount
     FROM (SELECT id, status, round_no FROM executions WHERE acceptance_id = of_acceptance ORDER BY round_no DESC) e
     CROSS JOIN LATERAL (SELECT amount FROM records WHERE execution_id = e.id AND seq = of_seq LIMIT 1) r
     LEFT JOIN LATERAL (SELECT * FROM outcomes WHERE execution_id = e.id AND seq = of_seq LIMIT 1) o ON true
     ORDER BY e.round_no DESC LIMIT 1)
    UNION ALL
    SELECT coalesce(p.execution_id, e.id), coalesce(p.state, 'succeeded'), p.error_code, p.amount
    FROM executions e LEFT JOIN LATERAL (
        SELECT * FROM purged_unapplied WHERE acceptance_id = of_acceptance AND seq = of_seq LIMIT 1
    ) p ON true
    WHERE e.acceptance_id = of_acceptance AND e.round_no = 1
    LIMIT 1
$$;

-- A row for each in `corrections`: what the record was, and where its chain of corrections ends now.
CREATE TABLE corrected_records (
    acceptance_id bigint NOT NULL,
    seq integer NOT NULL,
    own_execution_id bigint NOT NULL,
    own_state text NOT NULL,
    own_error_code text,
    own_amount numeric,
    -- The acceptance that took the record over, and its number. The number is null for a correction that
    -- was withdrawn: that leads back to its original, and goes on showing its own state.
    successor_id bigint NOT NULL,
    corrected_in integer,
    -- The record at the end of the chain.
    present_id bigint NOT NULL,
    present_seq integer NOT NULL,
    state text NOT NULL,
    error_code text,
    amount numeric,
    PRIMARY KEY (acceptance_id, seq)
);
CREATE INDEX corrected_records_by_present ON corrected_records (present_id, present_seq);

-- One record's present state, with the round and seq under which its body and outcome are now.
CREATE FUNCTION present_record(of_acceptance bigint, of_seq integer)
RETURNS TABLE (state text, error_code text, execution_id bigint, seq integer, corrected_in integer)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(c.state, own.state), coalesce(c.error_code, own.error_code), own.execution_id,
           coalesce(c.present_seq, of_seq), c.corrected_in
    FROM (SELECT) one LEFT JOIN LATERAL (
        SELECT * FROM corrected_records
        WHERE acceptance_id = of_acceptance AND seq = of_seq AND corrected_in IS NOT NULL LIMIT 1
    ) c ON true
    CROSS JOIN LATERAL own_record(coalesce(c.present_id, of_acceptance), coalesce(c.present_seq, of_seq)) own
$$;

-- The sums of `corrected_records`. Writers only append, and the rows are merged whenever the tallies of
-- acceptance `present_id` are folded.
CREATE TABLE correction_tallies (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    acceptance_id bigint NOT NULL,
    own_execution_id bigint NOT NULL,
    successor_id bigint NOT NULL,
    present_id bigint NOT NULL,
    -- `corrected` or `withdrawn` for what the records were, and `present` for what they show now.
    part text NOT NULL,
    state text NOT NULL,
    error_code text NOT NULL,
    records bigint NOT NULL,
    amount numeric NOT NULL
);
CREATE INDEX correction_tallies_by_acceptance ON correction_tallies (acceptance_id);
CREATE INDEX correction_tallies_by_present ON correction_tallies (present_id);

CREATE FUNCTION tally_corrected() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sign CONSTANT integer := TG_ARGV[0];
BEGIN
    INSERT INTO correction_tallies (
        acceptance_id, own_execution_id, successor_id, present_id, part, state, error_code, records, amount)
    SELECT acceptance_id, own_execution_id, successor_id, present_id, p.part, p.state, coalesce(p.error_code, ''),
           sign * count(*), sign * coalesce(sum(p.amount), 0)
    FROM changed c, LATERAL (
        SELECT CASE WHEN corrected_in IS NULL THEN 'withdrawn' ELSE 'corrected' END, own_state, own_error_code, own_amount
        UNION ALL SELECT 'present', c.state, c.error_code, c.amount WHERE corrected_in IS NOT NULL
        UNION ALL SELECT 'present', own_state, own_error_code, own_amount WHERE corrected_in IS NULL
    ) p (part, state, error_code, amount)
    GROUP BY 1, 2, 3, 4, 5, 6, 7;
    RETURN NULL;
END $$;

CREATE TRIGGER tally_inserted AFTER INSERT ON corrected_records REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_corrected('1');
CREATE TRIGGER tally_updated_to AFTER UPDATE ON corrected_records REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_corrected('1');
CREATE TRIGGER tally_updated_from AFTER UPDATE ON corrected_records REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_corrected('-1');
CREATE TRIGGER tally_deleted AFTER DELETE ON corrected_records REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_corrected('-1');

-- The rows add up to an acceptance's records by present state, at a cost that does not grow with them.
-- Without the part `present`, they add up to the records that no other acceptance has taken over.
CREATE FUNCTION present_tallies(of_acceptance bigint) RETURNS TABLE (
    part text, execution_id bigint, state text, error_code text, records bigint, amount numeric,
    successor_id bigint, present_id bigint
) LANGUAGE sql STABLE AS $$
    SELECT 'own', e.id, own.*, NULL::bigint, NULL::bigint FROM executions e, LATERAL (
        WITH counted AS (SELECT * FROM current_tallies WHERE execution_id = e.id AND state <> 'waiting')
        SELECT state_name(state, error_code, e.status), error_code, records, amount FROM counted WHERE NOT moved
        UNION ALL
        SELECT state_name(NULL, NULL, e.status), '', (e.total - coalesce(sum(records), 0))::bigint,
               coalesce(e.amount - coalesce(sum(amount), 0), 0)
        FROM counted
    ) own
    WHERE e.acceptance_id = of_acceptance
    UNION ALL
    SELECT part, own_execution_id, state, error_code, sign * records, sign * amount, successor_id, present_id
    FROM correction_tallies, LATERAL (SELECT CASE part WHEN 'present' THEN 1 ELSE -1 END) s (sign)
    WHERE acceptance_id = of_acceptance
$$;

-- The part of one round's figures that another acceptance has taken over.
CREATE FUNCTION corrected_in_round(of_execution bigint)
RETURNS TABLE (state text, error_code text, records bigint, amount numeric) LANGUAGE sql STABLE AS $$
    SELECT CASE state WHEN 'skipped' THEN 'failed' WHEN 'cancelled' THEN 'pending' ELSE state END,
           error_code, records, amount
    FROM correction_tallies
    WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = of_execution)
      AND own_execution_id = of_execution AND part <> 'present'
$$;

-- Passes the state of these records on to those that they have corrected.
CREATE FUNCTION refresh_corrected(of_acceptance bigint, seqs integer[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    UPDATE corrected_records c
    SET (state, error_code) = (SELECT state, error_code FROM own_record(of_acceptance, c.present_seq))
    WHERE present_id = of_acceptance AND present_seq = ANY(seqs);
END $$;

-- It is on the hot path, where it costs two look-ups for each round unless that round corrects something.
CREATE FUNCTION follow_outcomes() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM refresh_corrected(correcting.id, ARRAY(SELECT seq FROM changed WHERE execution_id = round.id))
    FROM (SELECT DISTINCT execution_id FROM changed) round (id), LATERAL (
        SELECT present_id FROM corrected_records
        WHERE present_id = (SELECT acceptance_id FROM executions WHERE id = round.id) ORDER BY present_seq LIMIT 1
    ) correcting (id);
    RETURN NULL;
END $$;

CREATE TRIGGER follow_inserted AFTER INSERT ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION follow_outcomes();
CREATE TRIGGER follow_updated AFTER UPDATE ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION follow_outcomes();

-- The records that take over must be stored by now.
CREATE FUNCTION follow_corrections() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    original acceptances;
    successor acceptances;
    pair record;
BEGIN
    FOR pair IN SELECT acceptance_id, corrected_in, array_agg(seq) AS seqs FROM linked GROUP BY 1, 2 LOOP
        SELECT * INTO original FROM acceptances WHERE id = pair.acceptance_id;
        SELECT * INTO successor FROM acceptances WHERE job_id = original.job_id AND acceptance_no = pair.corrected_in;

        INSERT INTO corrected_records
        SELECT original.id, l.seq, own.execution_id, own.state, own.error_code, coalesce(own.amount, next.amount),
               successor.id, CASE WHEN pair.corrected_in > original.acceptance_no THEN pair.corrected_in END,
               successor.id, l.corrected_by, next.state, next.error_code, coalesce(next.amount, own.amount)
        FROM linked l, own_record(original.id, l.seq) own, own_record(successor.id, l.corrected_by) next
        WHERE l.acceptance_id = original.id AND l.corrected_in = pair.corrected_in;

        -- The chains that ended at these records go on.
        UPDATE corrected_records c
        SET (present_id, present_seq, state, error_code, amount) = (
            SELECT present_id, present_seq, state, error_code, coalesce(amount, c.amount) FROM corrected_records
            WHERE acceptance_id = original.id AND seq = c.present_seq)
        WHERE present_id = original.id AND present_seq = ANY(pair.seqs);
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER follow_corrections AFTER INSERT ON corrections REFERENCING NEW TABLE AS linked
    FOR EACH STATEMENT EXECUTE FUNCTION follow_corrections();

-- Gives the originals their own state again, where a cancelled acceptance has not applied their corrections.
-- Each link is turned round. So a later file that has the correction's row supersedes the original, and
-- the payment still has only one record that can be sent.
CREATE FUNCTION withdraw_corrections(given_up bigint) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    original bigint;
    seqs integer[];
    own_seqs integer[];
BEGIN
    IF (SELECT cancelled_at IS NULL FROM acceptances WHERE id = given_up) OR EXISTS (
        SELECT FROM executions WHERE acceptance_id = given_up AND status IN ('running', 'stopping')
    ) THEN
        RETURN;
    END IF;
    PERFORM refresh_corrected(given_up, ARRAY(
        SELECT present_seq FROM corrected_records WHERE present_id = given_up AND state = 'pending'));

    -- Where one correction has several originals, the latest takes its place for all of them.
    FOR original IN SELECT DISTINCT acceptance_id FROM corrected_records WHERE present_id = given_up ORDER BY 1 DESC LOOP
        SELECT array_agg(seq), array_agg(present_seq) INTO seqs, own_seqs FROM (
            SELECT max(seq) AS seq, present_seq FROM corrected_records
            WHERE present_id = given_up AND successor_id = given_up AND acceptance_id = original
              AND corrected_in IS NOT NULL AND state IN ('cancelled', 'failed', 'held')
            GROUP BY present_seq
        ) pairs;
        CONTINUE WHEN seqs IS NULL;

        -- By address, since another index would have each row compared with the whole list.
        DELETE FROM corrections WHERE ctid = ANY(ARRAY(
            SELECT (SELECT ctid FROM corrections WHERE acceptance_id = original AND seq = given) FROM unnest(seqs) given));
        WITH restored AS (
            DELETE FROM corrected_records WHERE ctid = ANY(ARRAY(
                SELECT (SELECT ctid FROM corrected_records WHERE acceptance_id = original AND seq = given)
                FROM unnest(seqs) given))
            RETURNING *
        )
        UPDATE outcomes SET error_code = 'NOT_SENT' WHERE ctid = ANY(ARRAY(
            SELECT (SELECT ctid FROM outcomes WHERE execution_id = r.own_execution_id AND seq = r.seq)
            FROM restored r WHERE own_error_code = 'CORRECTED'));
        INSERT INTO corrections (acceptance_id, seq, corrected_in, corrected_by)
        SELECT given_up, unnest(own_seqs), (SELECT acceptance_no FROM acceptances WHERE id = original), unnest(seqs);
        INSERT INTO attention_marks (acceptance_id) VALUES (original);
        PERFORM withdraw_corrections(original);
    END LOOP;
END $$;

CREATE FUNCTION follow_cancel() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM withdraw_corrections(NEW.acceptance_id);
    RETURN NULL;
END $$;

CREATE TRIGGER follow_cancel AFTER UPDATE OF status ON executions FOR EACH ROW
    WHEN (NEW.status = 'cancelled' AND OLD.status <> 'cancelled') EXECUTE FUNCTION follow_cancel();

-- A purge by 0.2.0 keeps only the seqs that were not applied. The tallies say how many had each state, and
-- the walk goes in order, so those with outcomes come first. Whatever an operator set to failed counts as
-- skipped if anything was: a skip must never pass for a failure that a later file may send.
CREATE FUNCTION recover_purged(of_acceptance bigint) RETURNS void LANGUAGE plpgsql SET enable_nestloop = off SET jit = off AS $$
BEGIN
    IF EXISTS (SELECT FROM purged_unapplied WHERE acceptance_id = of_acceptance) THEN
        RETURN;
    END IF;
    WITH own AS (
        SELECT execution_id, state, error_code, sum(records) AS records FROM present_tallies(of_acceptance)
        WHERE part = 'own' AND state IN ('failed', 'held', 'skipped', 'cancelled')
        GROUP BY 1, 2, 3 HAVING sum(records) > 0
    ), unsent AS (
        SELECT unnest(seqs) AS seq FROM purged_unsent WHERE acceptance_id = of_acceptance
    ), skipped AS (
        SELECT seq FROM unsent
        INTERSECT
        SELECT seq FROM outcome_notes
        WHERE execution_id = ANY(ARRAY(SELECT id FROM executions WHERE acceptance_id = of_acceptance))
          AND source = 'operator' AND state = 'failed' AND EXISTS (SELECT FROM own WHERE state = 'skipped')
    ), others AS (
        SELECT seq, row_number() OVER (ORDER BY seq) AS place FROM (TABLE unsent EXCEPT TABLE skipped) rest
    ), states AS (
        SELECT own.*, row_number() OVER (ORDER BY state = 'cancelled', error_code <> 'CORRECTED') AS place
        FROM own, generate_series(1, own.records) WHERE state <> 'skipped'
    )
    INSERT INTO purged_unapplied (acceptance_id, seq, execution_id, state, error_code)
    SELECT of_acceptance, seq, execution_id, state, nullif(error_code, '') FROM others JOIN states USING (place)
    UNION ALL
    SELECT of_acceptance, seq, (SELECT min(execution_id) FROM own WHERE state = 'skipped'), 'skipped', 'SKIPPED'
    FROM skipped;
END $$;

CREATE FUNCTION follow_purge() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM recover_purged(NEW.acceptance_id);
    RETURN NULL;
END $$;

CREATE TRIGGER follow_purge AFTER INSERT ON purged_unsent FOR EACH ROW EXECUTE FUNCTION follow_purge();
