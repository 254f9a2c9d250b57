-- What needs a person. Aggregation keeps it up to date, and deletes a row when its cause has ended.
CREATE TABLE attention_items (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Names one occurrence of a cause, so that it is announced once.
    key text NOT NULL UNIQUE,
    kind text NOT NULL,
    job_id text,
    acceptance_id bigint,
    execution_id bigint,
    run_id bigint,
    since timestamptz NOT NULL,
    -- Its words and figures, which may change while it lasts.
    details json NOT NULL,
    -- Looked at in every review. The others, which may pile up for years, only after a mark.
    polled boolean NOT NULL,
    -- Null once it is in the outbox.
    announce_at timestamptz,
    acknowledged_by text
);
CREATE INDEX attention_open ON attention_items (id) WHERE acknowledged_by IS NULL;
CREATE INDEX attention_polled ON attention_items (id) WHERE polled;
CREATE INDEX attention_unannounced ON attention_items (announce_at) WHERE announce_at IS NOT NULL;
CREATE INDEX attention_by_acceptance ON attention_items (acceptance_id);
CREATE INDEX attention_by_execution ON attention_items (execution_id);
CREATE INDEX attention_by_run ON attention_items (run_id);

-- What the next review must look at. Triggers write it, so it commits with its cause, whichever release
-- made that. They only append, and so wait for nobody.
CREATE TABLE attention_marks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    acceptance_id bigint,
    run_id bigint,
    has_completed boolean NOT NULL DEFAULT false
);

CREATE FUNCTION mark_for_attention() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE TG_TABLE_NAME
        WHEN 'executions' THEN
            INSERT INTO attention_marks (acceptance_id, has_completed)
            VALUES (NEW.acceptance_id, NEW.status = 'processing_completed');
        WHEN 'acceptances' THEN INSERT INTO attention_marks (acceptance_id) VALUES (NEW.id);
        WHEN 'runs' THEN INSERT INTO attention_marks (run_id) VALUES (NEW.id);
        WHEN 'corrected_tallies' THEN
            INSERT INTO attention_marks (acceptance_id)
            SELECT acceptance_id FROM executions WHERE id = NEW.execution_id;
    END CASE;
    RETURN NULL;
END $$;

CREATE TRIGGER mark_for_attention AFTER INSERT OR UPDATE OF status, next_round_at ON executions
    FOR EACH ROW EXECUTE FUNCTION mark_for_attention();
CREATE TRIGGER mark_for_attention AFTER UPDATE OF cancelled_at, purged_at ON acceptances
    FOR EACH ROW EXECUTE FUNCTION mark_for_attention();
CREATE TRIGGER mark_for_attention AFTER UPDATE OF status ON runs
    FOR EACH ROW WHEN ('failed' IN (OLD.status, NEW.status)) EXECUTE FUNCTION mark_for_attention();
CREATE TRIGGER mark_for_attention AFTER INSERT OR UPDATE ON corrected_tallies
    FOR EACH ROW EXECUTE FUNCTION mark_for_attention();

-- The jobs that have a `deadline`. Only the moments after `set_at` count.
CREATE TABLE deadlines (
    job_id text PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    spec json NOT NULL,
    set_at timestamptz NOT NULL DEFAULT now(),
    -- The moments before this one have been checked for a file.
    next_at timestamptz NOT NULL DEFAULT now()
);

CREATE FUNCTION follow_deadline() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.spec ->> 'deadline' IS DISTINCT FROM OLD.spec ->> 'deadline' THEN
        DELETE FROM deadlines WHERE job_id = NEW.id;
        INSERT INTO deadlines (job_id, spec)
        SELECT NEW.id, NEW.spec -> 'deadline' WHERE NEW.spec ->> 'deadline' IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER follow_deadline AFTER INSERT OR UPDATE OF spec ON jobs
    FOR EACH ROW EXECUTE FUNCTION follow_deadline();

CREATE TABLE notifiers (
    name text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    spec json NOT NULL
);

-- The outbox. A row is deleted once its receiver has taken it.
CREATE TABLE notifications (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    notifier text NOT NULL REFERENCES notifiers ON DELETE CASCADE,
    item json NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX notifications_by_notifier ON notifications (notifier, id);

-- Each notifier is served by one replica at a time.
CREATE TABLE deliveries (
    notifier text PRIMARY KEY REFERENCES notifiers ON DELETE CASCADE,
    -- Until then it is held by a replica, or rests.
    next_at timestamptz NOT NULL DEFAULT now(),
    -- Raised by each replica that takes it, which fences the one before.
    turn bigint NOT NULL DEFAULT 0,
    is_held boolean NOT NULL DEFAULT false,
    failures integer NOT NULL DEFAULT 0,
    -- The messages since the last quiet spell, and when the last of them went.
    in_burst integer NOT NULL DEFAULT 0,
    sent_at timestamptz
);

-- Whether all of a file's records supersede earlier ones, so that it brings nothing new.
CREATE FUNCTION is_correction(acceptance bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM comparisons c JOIN executions e ON e.acceptance_id = c.acceptance_id AND e.round_no = 1
        WHERE c.acceptance_id = acceptance AND c.corrects >= e.total)
$$;
