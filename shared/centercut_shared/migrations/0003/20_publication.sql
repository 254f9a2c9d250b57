-- PostgreSQL refuses to update or delete in a published table unless it can identify the rows.
-- These two have no primary key.
ALTER TABLE tally_deltas REPLICA IDENTITY FULL;
ALTER TABLE birthmark REPLICA IDENTITY FULL;
