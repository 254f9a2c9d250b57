ALTER TABLE acceptances
    -- The upload as it came, so that the file can be told again when its records are gone.
    ADD COLUMN file_name text, ADD COLUMN sha256 text,
    -- When the content of some of its records was last erased.
    ADD COLUMN erased_at timestamptz;

-- An erased record has no content left, so it must never go into another round.
ALTER TABLE outcomes ADD COLUMN erased boolean;
CREATE TRIGGER erased_stay BEFORE UPDATE OF moved ON outcomes FOR EACH ROW
    WHEN (OLD.erased AND NEW.moved AND NOT OLD.moved) EXECUTE FUNCTION refuse_move();

-- Fingerprints that were made after an erasure cannot tell the erased records again.
ALTER TABLE fingerprint_sets ADD COLUMN lacks_erased boolean NOT NULL DEFAULT false;

-- What stands in for an erased sequence key. The order of a key's other records can still be checked by it.
CREATE FUNCTION erased_key(key text) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN starts_with(key, 'erased:') THEN key
                ELSE 'erased:' || encode(sha256(convert_to(key, 'UTF8')), 'hex') END
$$;

-- A note that has no record to be kept with. It is shown with its entry, until its file is purged or erased from.
CREATE TABLE entry_notes (
    entry_id bigint PRIMARY KEY,
    acceptance_id bigint,
    note text NOT NULL
);
CREATE INDEX entry_notes_by_acceptance ON entry_notes (acceptance_id);

-- Erasing changes the outcomes of earlier rounds, which is no move.
CREATE OR REPLACE FUNCTION refuse_corrected() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    round bigint;
    corrected integer;
BEGIN
    FOR round IN SELECT DISTINCT execution_id FROM changed WHERE moved LOOP
        SELECT seq INTO corrected FROM corrections
        WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = round)
        INTERSECT
        SELECT seq FROM changed WHERE execution_id = round AND moved AND erased IS NULL;
        IF FOUND THEN
            RAISE integrity_constraint_violation USING MESSAGE = format(
                'record %s of execution %s has been corrected in a later acceptance', corrected, round);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
