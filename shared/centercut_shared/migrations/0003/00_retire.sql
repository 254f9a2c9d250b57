-- These served only the processes of 0.1.0, which never run on this schema.
DROP FUNCTION write_journal;
DROP TRIGGER newest_replica_adopts ON executions;
DROP FUNCTION leave_to_newer_replica;

CREATE OR REPLACE FUNCTION question_database(its_change text, its_loss text) RETURNS void LANGUAGE sql AS $$
    UPDATE lineage
    SET questioned_at = now(), change = its_change,
        remembers_until = coalesce(remembers_until, (SELECT max(at) FROM receipts)),
        loss = coalesce(loss, its_loss, CASE
            WHEN origin <> this_origin() THEN 'a copy lacks whatever was done after it was made'
            WHEN NOT EXISTS (SELECT FROM witnesses) THEN 'no process has lived through that'
        END);
    UPDATE witnesses SET owes_testimony = true;
    SELECT note_lineage();
$$;
