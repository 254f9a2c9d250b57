-- The second person's decision. An acceptance that has a row needs approval whatever its job says now.
CREATE TABLE approvals (
    acceptance_id bigint PRIMARY KEY REFERENCES acceptances,
    decided_by text,
    decided_at timestamptz,
    -- The digest of the destination that was approved.
    destination text,
    is_rejected boolean NOT NULL DEFAULT false,
    -- The totals and the destination as approved, with credentials hidden, and the last change before that.
    approved json,
    last_change bigint,
    -- Why it was rejected. It goes with the file's records.
    note text
);

-- People who have signed in at the identity provider.
CREATE TABLE sessions (
    digest bytea PRIMARY KEY,
    name text NOT NULL,
    -- Not the role, so that a change of CENTERCUT_OIDC_ROLES holds at once.
    groups text[] NOT NULL,
    expires_at timestamptz NOT NULL
);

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
