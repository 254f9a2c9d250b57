-- SKIPPED now means only an operator's skip, which is no failure. A service's own code of that name gets
-- the name that it has from now on. The tallies say which rounds to look in, so no other outcome is read.
DO $$
DECLARE
    round bigint;
BEGIN
    FOR round IN SELECT DISTINCT execution_id FROM current_tallies WHERE error_code = 'SKIPPED' AND node <> '' LOOP
        UPDATE outcomes SET error_code = 'SKIPPED_BY_SERVICE'
        WHERE execution_id = round AND state = 'failed' AND error_code = 'SKIPPED' AND http_status IS NOT NULL;
    END LOOP;
END $$;
