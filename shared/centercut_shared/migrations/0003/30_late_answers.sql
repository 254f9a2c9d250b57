-- Raised for all owners when a late success settles a pending record, which a thread may have read already.
ALTER TABLE owners ADD COLUMN late_successes integer NOT NULL DEFAULT 0;

-- For the statement that writes a journal. It is volatile, and so sees what that write has waited for.
CREATE FUNCTION late_successes_of(writer bigint) RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT late_successes FROM owners WHERE id = writer);
END $$;

-- Late answers that a person must look at, since they belie a decision and the ledger cannot put that right.
CREATE TABLE contradictions (
    execution_id bigint NOT NULL,
    seq integer NOT NULL,
    cause text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (execution_id, seq, cause)
);

-- The database's own copy of the moves in ledger/states.py, for whatever else might write here.
CREATE OR REPLACE TRIGGER only_allowed_moves BEFORE UPDATE OF state, moved ON outcomes FOR EACH ROW
    WHEN (NOT CASE
        WHEN NEW.moved <> OLD.moved THEN NEW.moved AND NEW.state = OLD.state AND OLD.state IN ('failed', 'held')
        WHEN NEW.state = 'succeeded' THEN NOT OLD.moved
        WHEN OLD.state = 'in_doubt' THEN NEW.state <> 'held'
        WHEN OLD.state = 'waiting' THEN NEW.state IN ('waiting', 'failed')
        WHEN OLD.state = 'held' AND NOT OLD.moved THEN NEW.state IN ('held', 'failed', 'waiting')
        WHEN OLD.state = 'failed' AND NOT OLD.moved AND OLD.http_status IN (403, 404, 405, 407, 415)
            AND OLD.error_code = 'HTTP_' || OLD.http_status THEN NEW.state IN ('failed', 'waiting')
        ELSE NEW.state = OLD.state
    END)
    EXECUTE FUNCTION refuse_move();
