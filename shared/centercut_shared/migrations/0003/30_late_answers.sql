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
