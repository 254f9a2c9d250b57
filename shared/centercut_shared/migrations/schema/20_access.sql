CREATE TABLE tokens (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    role text NOT NULL CONSTRAINT known_role CHECK (role IN ('viewer', 'operator', 'admin')),
    -- SHA-256. A token is 256 random bits, so a slow hash would add nothing.
    digest bytea NOT NULL UNIQUE,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz,
    -- The departments that it is limited to. Null for no limit.
    lv2 text[]
);
-- Kim and kim would be one person to whoever reads the audit log.
CREATE UNIQUE INDEX tokens_differ_by_more_than_case ON tokens (lower(name));

CREATE TABLE audit_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    before json,
    after json
);
CREATE INDEX audit_log_by_target ON audit_log (target text_pattern_ops);
CREATE INDEX audit_log_by_actor ON audit_log (actor, id);
CREATE INDEX audit_log_by_time ON audit_log (at);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- The first answer to each Idempotency-Key, written in the transaction that did the work.
CREATE TABLE idempotency_keys (
    path text NOT NULL,
    key text NOT NULL,
    fingerprint bytea NOT NULL,
    answer json,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (path, key)
);
