ALTER TABLE approvals ADD COLUMN approved json, ADD COLUMN last_change bigint, ADD COLUMN note text;

-- Who registered a file, and everyone who stood behind that token then, each under their identity.
CREATE TABLE makers (
    acceptance_id bigint PRIMARY KEY REFERENCES acceptances,
    registered_by text NOT NULL,
    people json NOT NULL
);

-- Who changed where a job's records go. Definitions change one at a time, so the ids commit in order.
CREATE TABLE destination_changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id text NOT NULL REFERENCES jobs ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    author text NOT NULL,
    -- Their names only, since a value may be a credential.
    fields text[] NOT NULL
);
CREATE INDEX destination_changes_by_job ON destination_changes (job_id, id);
