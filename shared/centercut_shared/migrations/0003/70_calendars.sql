CREATE TABLE calendars (
    name text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    spec json NOT NULL
);

CREATE TABLE schedules (
    name text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    spec json NOT NULL
);

-- How far each schedule has got. Apart from its definition, whose ETag changes with its row.
CREATE TABLE schedule_progress (
    schedule text PRIMARY KEY REFERENCES schedules ON DELETE CASCADE,
    -- Each of its times up to here has a run, or is among the missed.
    done_until timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- Its next time, or the moment at which that must be worked out anew. Null if it has none.
    look_at timestamptz DEFAULT clock_timestamp()
);

-- The times that could not be started, until aggregation has made items of them.
CREATE TABLE missed_times (
    schedule text NOT NULL,
    at timestamptz NOT NULL,
    target text NOT NULL,
    time_zone text NOT NULL,
    why text NOT NULL,
    PRIMARY KEY (schedule, at)
);

ALTER TABLE runs
    ADD COLUMN out_of_hours boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT known_origin,
    ADD CONSTRAINT known_origin CHECK (origin IN ('request', 'chain', 'trigger', 'schedule', 'subsequent', 'execution'));

-- Whether the engine starts or resumes an execution once its job's hours allow it, and nothing else is in the way.
-- Stop-all holds a job still: starting its next acceptance would defeat the stop, and block resume-all.
CREATE FUNCTION goes_by_itself(e executions, job json) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE e.status
        WHEN 'registered' THEN job ->> 'auto_execution' <> 'never' OR e.registered_automatically AND job -> 'retry_at' IS NOT NULL
        WHEN 'stopped' THEN e.cause = 'window_closed' AND (job ->> 'auto_execution' <> 'never' OR NOT e.automatic)
        ELSE false
    END AND NOT EXISTS (SELECT FROM executions WHERE job_id = e.job_id AND status = 'stopped' AND stopped_with_all)
$$;

-- The definition of a job's calendar, or null.
CREATE FUNCTION calendar_of(job text) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT c.spec FROM jobs j JOIN calendars c ON c.name = j.spec ->> 'calendar' WHERE j.id = job
$$;
