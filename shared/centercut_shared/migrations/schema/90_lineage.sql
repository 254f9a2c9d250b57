-- How centercut notices that its database may have forgotten commits. See docs/explanation/architecture.md.

-- Never updated. A logical copy writes the row anew, and so changes its xmin; a physical one does not.
CREATE TABLE birthmark (made_at timestamptz NOT NULL DEFAULT now());
INSERT INTO birthmark DEFAULT VALUES;

-- Which database this was, when centercut last looked. The first commit writes the row.
CREATE TABLE lineage (
    is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
    server text NOT NULL,
    origin text NOT NULL,
    timeline integer NOT NULL,
    base_backup text,
    -- Set while it is not decided whether commits were lost. Until then, no work commits.
    questioned_at timestamptz,
    change text,
    -- Why it cannot be shown that nothing was lost, once that is known.
    loss text,
    -- The last sign of life from before the change.
    remembers_until timestamptz,
    -- The values of CENTERCUT_RESTORED that have had their effect.
    restores text[] NOT NULL DEFAULT '{}'
);

-- The processes that may commit. Only a process itself can know of a commit that the database lacks.
CREATE TABLE witnesses (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now(),
    owes_testimony boolean NOT NULL DEFAULT false,
    joined_at timestamptz NOT NULL DEFAULT now(),
    -- It stays set: a standby that has just lost its connection is the one that will be behind.
    has_seen_standby boolean NOT NULL DEFAULT false
);

-- One row for each commit, of which the last few are kept. Updating one row instead would make a
-- process's transactions take turns, and slow down under an old snapshot.
CREATE TABLE receipts (
    witness bigint NOT NULL,
    number bigint NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (witness, number)
);

-- Cheap to ask, and it differs whenever anything below may: also after an ordinary restart.
CREATE FUNCTION this_server() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath('birthmark'))
$$;

-- Differs in any copy that is not a physical one. Neon restores into a new branch with the same WAL timeline,
-- and tells its branches apart by a setting.
CREATE FUNCTION this_origin() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' ', system_identifier, (SELECT oid FROM pg_database WHERE datname = current_database()),
                     (SELECT min(xmin::text) FROM birthmark), nullif(current_setting('neon.timeline_id', true), ''))
    FROM pg_control_system()
$$;

-- From the WAL: the control file has the old timeline until the first checkpoint after a promotion.
-- Amazon Aurora, whose replicas share one storage, refuses to tell of its WAL.
CREATE FUNCTION this_timeline() RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    RETURN ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::integer;
EXCEPTION WHEN object_not_in_prerequisite_state OR feature_not_supported THEN
    RETURN (pg_control_checkpoint()).timeline_id;
END $$;

-- A base backup that is started without recovery keeps its timeline, but leaves this file behind.
-- Null for a role that may not look.
CREATE FUNCTION this_base_backup() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF NOT has_function_privilege('pg_stat_file(text, boolean)', 'execute') THEN
        RETURN NULL;
    END IF;
    RETURN concat(extract(epoch FROM (pg_stat_file('backup_label.old', true)).modification));
END $$;

-- Or an archive, from which one can be made. Any role can see that these rows exist.
CREATE FUNCTION has_standby() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN current_setting('archive_mode') <> 'off'
        OR EXISTS (SELECT FROM pg_replication_slots) OR EXISTS (SELECT FROM pg_stat_replication);
END $$;

CREATE FUNCTION change_since(known lineage) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN known.origin <> this_origin() THEN 'is a restored copy'
                WHEN known.timeline <> this_timeline() THEN 'failed over, or was recovered from a backup'
                WHEN known.base_backup <> nullif(this_base_backup(), '') THEN 'was started from a base backup'
           END
$$;

CREATE FUNCTION note_lineage() RETURNS void LANGUAGE sql AS $$
    INSERT INTO lineage (server, origin, timeline, base_backup)
    VALUES (this_server(), this_origin(), this_timeline(), this_base_backup())
    ON CONFLICT (is_the_row) DO UPDATE
    SET (server, origin, timeline, base_backup) =
        (excluded.server, excluded.origin, excluded.timeline, excluded.base_backup)
$$;

CREATE FUNCTION add_receipt(of_witness bigint, its_name text, its_number bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- Any lower level can lose the commit in a crash, or in a failover to a synchronous standby.
    IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    IF NOT EXISTS (SELECT FROM witnesses WHERE id = of_witness) THEN
        INSERT INTO witnesses (id, name, has_seen_standby) VALUES (of_witness, its_name, has_standby())
        ON CONFLICT DO NOTHING;
        -- A process that was struck off may only be frozen, and would take missing receipts for a loss, so they
        -- stay for long. Those of a listed one always stay: they look old only if the clock has jumped.
        DELETE FROM receipts r
        WHERE at < now() - interval '30 days' AND NOT EXISTS (SELECT FROM witnesses WHERE id = r.witness);
    END IF;
    INSERT INTO receipts (witness, number) VALUES (of_witness, its_number);
END $$;

-- The fence: part of every transaction that writes, so it holds behind a pooler too. It refuses unless
-- this is the database that it was, and has the receipts of the process's latest commits (`earlier`).
-- Pinned to the indexes: a plan made for an idle system's few receipts would be kept for a run's thousands.
CREATE FUNCTION leave_receipt(of_witness bigint, its_name text, its_number bigint, earlier bigint[])
RETURNS boolean LANGUAGE plpgsql STRICT SET enable_seqscan = off SET jit = off AS $$
DECLARE
    known lineage;
    receipt bigint;
    is_sound boolean;
BEGIN
    SELECT * INTO known FROM lineage WHERE is_the_row;
    is_sound := known.questioned_at IS NULL;
    IF known.server IS DISTINCT FROM this_server() OR earlier = '{}' THEN
        is_sound := is_sound AND change_since(known) IS NULL;
        IF is_sound AND known.server IS DISTINCT FROM this_server() THEN
            PERFORM note_lineage();
        END IF;
    END IF;
    FOREACH receipt IN ARRAY earlier LOOP
        PERFORM FROM receipts WHERE witness = of_witness AND number = receipt;
        is_sound := is_sound AND FOUND;
    END LOOP;
    IF NOT is_sound THEN
        RAISE cannot_connect_now USING CONSTRAINT = 'nothing_forgotten', MESSAGE =
            'The database has failed over or been restored. Nothing is stored until centercut has checked it.';
    END IF;
    PERFORM add_receipt(of_witness, its_name, its_number);
    RETURN true;
END $$;

-- Every process that the database knows must now say whether its commits are all there.
CREATE FUNCTION question_database(its_change text, its_loss text) RETURNS void LANGUAGE sql AS $$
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

-- Each time that centercut could not show that nothing was lost.
CREATE TABLE losses (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    noticed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    reason text NOT NULL,
    remembers_until timestamptz,
    -- Until then, new work is held too: it may be the repeat of work that the database forgot.
    released_at timestamptz,
    released_by text
);

-- What a process says once the fence has refused it. Its last commit was `last_commit_age_s` ago.
CREATE FUNCTION testify(
    of_witness bigint, its_name text, its_number bigint, earlier bigint[], last_commit_age_s float8
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    known lineage;
    lost text;
BEGIN
    SELECT * INTO known FROM lineage FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM note_lineage();
    ELSIF change_since(known) IS NOT NULL THEN
        PERFORM question_database(change_since(known), NULL);
    END IF;

    IF cardinality(earlier) > (SELECT count(*) FROM receipts WHERE witness = of_witness AND number = ANY(earlier))
       -- A loss that was noticed after the process's last commit has held the work of these commits already.
       AND NOT EXISTS (
           SELECT FROM losses, clock
           WHERE noticed_at > now() - make_interval(secs => last_commit_age_s)
             AND id > set_back_after_loss AND read_at <= clock_timestamp())
    THEN
        lost := format('it lacks commits of %s', its_name);
        IF NOT EXISTS (SELECT FROM lineage WHERE questioned_at IS NOT NULL) THEN
            PERFORM question_database('has gone back in time', lost);
        END IF;
    ELSIF EXISTS (SELECT FROM witnesses WHERE name = its_name AND id <> of_witness AND owes_testimony) THEN
        lost := format('%s has been restarted, and cannot say what it had committed', its_name);
    END IF;
    UPDATE lineage SET loss = lost WHERE loss IS NULL AND lost IS NOT NULL AND questioned_at IS NOT NULL;
    UPDATE witnesses SET owes_testimony = false, seen_at = now() WHERE id = of_witness;
    PERFORM add_receipt(of_witness, its_name, its_number);
END $$;
