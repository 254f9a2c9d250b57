-- Outcomes that `outcomes` refused, as a constraint or trigger that someone added there may. They are
-- text, so that nothing in them can be refused again. Their execution is stopping, or has ended.
CREATE TABLE outcomes_set_aside (
    execution_id bigint NOT NULL,
    seq integer NOT NULL,
    outcome text NOT NULL,
    PRIMARY KEY (execution_id, seq)
);

-- Refuses to run an execution that has such outcomes: their records look pending, and would be sent again.
CREATE FUNCTION refuse_to_run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM outcomes_set_aside WHERE execution_id = NEW.id) THEN
        RAISE integrity_constraint_violation USING MESSAGE = format('execution %s has outcomes set aside', NEW.id);
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER nothing_set_aside BEFORE UPDATE OF status ON executions FOR EACH ROW
    WHEN (NEW.status = 'running' AND OLD.status <> 'running') EXECUTE FUNCTION refuse_to_run();

-- Room in each page for a new version of a row, so that `reason` can be written on a full disk.
ALTER TABLE executions SET (fillfactor = 70);
