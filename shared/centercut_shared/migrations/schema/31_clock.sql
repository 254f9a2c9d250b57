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
