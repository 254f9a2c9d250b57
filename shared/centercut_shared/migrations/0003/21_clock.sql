-- Whether a moment lies within `seconds` of the present. One far ahead is as stale as one far behind:
-- it was written before the clock was set back.
CREATE FUNCTION is_recent(moment timestamptz, seconds float8) RETURNS boolean LANGUAGE sql AS $$
    SELECT moment > now() - make_interval(secs => seconds)
       AND moment < clock_timestamp() + make_interval(secs => seconds)
$$;

-- Whether some process has been heard all through the last lease. Otherwise the database was away or its
-- clock has jumped, and a process that looks silent may be alive.
CREATE FUNCTION silence_counts(lease_s float8) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (
        SELECT FROM owners
        WHERE steady_since < now() - make_interval(secs => lease_s) AND is_recent(beat_at, lease_s / 2))
$$;

-- The rescuer's latest reading of the database's clock, by which it notices that the clock was set back.
CREATE TABLE clock (
    is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
    read_at timestamptz NOT NULL DEFAULT now(),
    -- The latest loss when the clock was last set back. Up to this one, `losses.noticed_at` proves nothing.
    set_back_after_loss bigint NOT NULL DEFAULT 0
);
INSERT INTO clock DEFAULT VALUES;

CREATE OR REPLACE FUNCTION add_receipt(of_witness bigint, its_name text, its_number bigint) RETURNS void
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

CREATE OR REPLACE FUNCTION testify(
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
