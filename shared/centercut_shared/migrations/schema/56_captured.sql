-- Finds a record by a value that was captured from its reply, as a webhook handler must.
-- An entry for each value would slow the journal, so a write only leaves one row in the backlog, and
-- whoever first looks for a value indexes what is there.
CREATE TABLE captured_backlog (
    execution_id bigint NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    -- Null for the whole round.
    seqs integer[],
    PRIMARY KEY (execution_id, id)
);

CREATE TABLE captured_index (
    execution_id bigint NOT NULL,
    -- Of the name and the value.
    hash bigint NOT NULL,
    seq integer NOT NULL,
    PRIMARY KEY (execution_id, hash, seq)
);

CREATE FUNCTION add_to_captured_backlog() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_LEVEL = 'ROW' THEN
        INSERT INTO captured_backlog (execution_id, seqs) VALUES (NEW.execution_id, ARRAY[NEW.seq]);
    ELSE
        INSERT INTO captured_backlog (execution_id, seqs)
        SELECT execution_id, array_agg(seq) FROM changed WHERE captured IS NOT NULL GROUP BY execution_id;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER captured_inserted AFTER INSERT ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION add_to_captured_backlog();
CREATE TRIGGER captured_updated AFTER UPDATE OF captured ON outcomes FOR EACH ROW
    WHEN (NEW.captured::text <> coalesce(OLD.captured::text, '')) EXECUTE FUNCTION add_to_captured_backlog();
