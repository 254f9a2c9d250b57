-- name: acquire
INSERT INTO owners (name, schema_revision) VALUES ($1, $2) RETURNING id;

-- name: renew
-- A gap of $2 seconds, or a jump of the clock by as much, ends the steady time.
UPDATE owners
SET beat_at = now(),
    steady_since = CASE WHEN is_recent(beat_at, $2) THEN steady_since ELSE now() END
WHERE id = $1
RETURNING true;

-- name: give_up
-- The next sweep removes it with whatever it still owns, without waiting for the lease to run out.
UPDATE owners SET beat_at = '-infinity' WHERE id = $1;
