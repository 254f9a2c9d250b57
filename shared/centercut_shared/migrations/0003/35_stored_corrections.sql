-- Works out the present states of what is stored. The corrections are entered again, in the order in which
-- they were made, and then those of cancelled acceptances are withdrawn.
SELECT recover_purged(acceptance_id) FROM purged_unsent;

CREATE TEMPORARY TABLE made ON COMMIT DROP AS TABLE corrections;
CREATE INDEX ON made (corrected_in);
DELETE FROM corrections;

DO $$
DECLARE
    number integer;
BEGIN
    FOR number IN SELECT DISTINCT corrected_in FROM made ORDER BY 1 LOOP
        INSERT INTO corrections SELECT * FROM made WHERE corrected_in = number;
    END LOOP;
END $$;

SELECT withdraw_corrections(id) FROM acceptances WHERE cancelled_at IS NOT NULL ORDER BY id DESC;
