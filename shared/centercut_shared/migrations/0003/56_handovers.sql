-- An acceptance whose records are the results of another job's acceptance.
CREATE TABLE handovers (
    -- Its first round.
    execution_id bigint PRIMARY KEY,
    acceptance_id bigint NOT NULL UNIQUE REFERENCES acceptances,
    source_acceptance_id bigint NOT NULL REFERENCES acceptances,
    -- Each of its successes makes its original `returned`.
    is_undo boolean NOT NULL
);
CREATE INDEX handovers_by_source ON handovers (source_acceptance_id);

-- The original of each such record. It has no content, and outlives a purge.
CREATE TABLE handed_records (
    execution_id bigint NOT NULL,
    seq integer NOT NULL,
    job_id text NOT NULL,
    -- For a record that was corrected, these name its correction.
    source_acceptance_id bigint NOT NULL,
    source_seq integer NOT NULL,
    -- The round in which the service took it.
    source_execution_id bigint NOT NULL,
    -- Above 1 only if this record has superseded the one before, which was never applied.
    attempt integer NOT NULL,
    -- While this record's success keeps its original `returned`: the state that the original had before.
    undid text,
    PRIMARY KEY (execution_id, seq),
    CONSTRAINT handed_once UNIQUE (source_acceptance_id, source_seq, job_id, attempt)
);

-- Successes of an undo whose originals are not yet `returned`. A row commits with those successes.
CREATE TABLE undo_backlog (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The key of `handovers`.
    execution_id bigint NOT NULL,
    seqs integer[] NOT NULL
);

-- Records of an undo that were returned, and whose originals do not yet show that they stand again.
CREATE TABLE returned_undos (
    -- The key of `handed_records`.
    execution_id bigint NOT NULL,
    seq integer NOT NULL,
    PRIMARY KEY (execution_id, seq)
);

-- It is on the hot path, where it costs two look-ups for each round that has a success.
CREATE FUNCTION add_to_undo_backlog() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO undo_backlog (execution_id, seqs)
    SELECT undo.execution_id, ARRAY(SELECT seq FROM changed WHERE execution_id = round.id AND state = 'succeeded')
    FROM (SELECT DISTINCT execution_id FROM changed WHERE state = 'succeeded') round (id), LATERAL (
        SELECT execution_id FROM handovers
        WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = round.id) AND is_undo LIMIT 1
    ) undo;
    RETURN NULL;
END $$;

CREATE TRIGGER undo_inserted AFTER INSERT ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION add_to_undo_backlog();
CREATE TRIGGER undo_updated AFTER UPDATE ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION add_to_undo_backlog();

-- Whether a job other than this one has an undo of the record that has been applied, or still may be.
CREATE FUNCTION is_being_undone(of_acceptance bigint, of_seq integer, other_than text) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM handed_records r JOIN handovers h USING (execution_id), own_record(h.acceptance_id, r.seq) own
        WHERE r.source_acceptance_id = of_acceptance AND r.source_seq = of_seq AND r.job_id <> other_than
          AND h.is_undo AND own.state IN ('pending', 'in_doubt', 'accepted', 'succeeded'));
END $$;
