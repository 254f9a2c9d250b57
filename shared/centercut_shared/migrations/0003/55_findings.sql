-- An acceptance's last comparison with a statement. It holds values of records, and so goes with their purge.
CREATE TABLE reconciliations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    acceptance_id bigint NOT NULL,
    -- The fields of the match.
    fields text[] NOT NULL,
    summary json,
    made_at timestamptz NOT NULL DEFAULT now(),
    made_by text
);
CREATE INDEX reconciliations_by_acceptance ON reconciliations (acceptance_id);

-- No foreign key: checking one would cost more than the insert.
CREATE TABLE kept_findings (
    reconciliation_id bigint NOT NULL,
    finding text NOT NULL,
    -- From 1 within each finding.
    position integer NOT NULL,
    match text NOT NULL,
    -- These four are null for a row of no record.
    execution_id bigint,
    seq integer,
    state text,
    amount numeric,
    listed integer NOT NULL,
    first_row integer,
    listed_amount numeric,
    listed_status text,
    settled_as text,
    PRIMARY KEY (reconciliation_id, finding, position)
);

CREATE FUNCTION forget_findings() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM kept_findings WHERE reconciliation_id = OLD.id;
    RETURN NULL;
END $$;

CREATE TRIGGER findings_go_too AFTER DELETE ON reconciliations FOR EACH ROW EXECUTE FUNCTION forget_findings();

CREATE FUNCTION forget_reconciliations() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM reconciliations WHERE acceptance_id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER findings_are_purged AFTER UPDATE OF purged_at ON acceptances FOR EACH ROW
    EXECUTE FUNCTION forget_reconciliations();
