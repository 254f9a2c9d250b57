CREATE TABLE chains (
    id text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    spec json NOT NULL
);

CREATE TABLE triggers (
    target text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    spec json NOT NULL,
    -- When `after` last changed. Runs that began earlier do not count.
    made_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- Every definition that can be run, under its target.
CREATE VIEW targets AS
SELECT 'job' AS kind, id AS name, spec FROM jobs
UNION ALL SELECT 'batch', id, spec FROM batch_jobs
UNION ALL SELECT 'chain', id, spec FROM chains;

-- A run of a job, batch job or chain. Each step that has begun is a run too, under its chain's run.
-- Times are clock_timestamp(): a transaction may wait for its turn, and triggers compare them.
CREATE TABLE runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    target text NOT NULL,
    kind text NOT NULL GENERATED ALWAYS AS (split_part(target, ':', 1)) STORED,
    params json NOT NULL DEFAULT '{}',
    processing_date date,
    origin text NOT NULL CONSTRAINT known_origin CHECK (origin IN (
        'request', 'chain', 'trigger', 'schedule', 'subsequent', 'execution')),
    started_by text NOT NULL,
    parent_id bigint REFERENCES runs,
    path text,
    -- The execution whose subsequent job this is.
    subsequent_of bigint UNIQUE REFERENCES executions,

    status text NOT NULL DEFAULT 'running' CONSTRAINT known_status CHECK (status IN (
        'running', 'succeeded', 'failed', 'cancelled')),
    -- `errors` is what allow_errors lets pass, and `empty` what allow_empty does.
    failure text CONSTRAINT known_failure CHECK (failure IN ('errors', 'empty', 'other')),
    reason text,
    -- A request, not yet a fact: it stays `running` until its work has really ended.
    ending text CONSTRAINT known_ending CHECK (ending IN ('cancelled', 'timed_out')),
    ending_reason text,
    ending_by text,
    timeout_s double precision,
    -- Raised by each resume.
    attempt integer NOT NULL DEFAULT 1,

    -- Chains: the definition as read at the start, and the reason for each skipped path.
    plan json,
    skipped json NOT NULL DEFAULT '{}',
    -- Waits for another run of the same chain to end.
    queued boolean NOT NULL DEFAULT false,
    -- Something changed below it. Cleared before the transaction that set it commits.
    due boolean NOT NULL DEFAULT false,

    -- Center-cut jobs: the acceptance that it is bound to.
    acceptance_id bigint REFERENCES acceptances,
    -- It starts this round, even if registered by hand, and the automatic ones after it.
    -- Null for a run that only follows.
    first_round integer,
    -- The `resumed_at` of the execution that its time-out stopped. It resumes that stop, and no later one.
    stopped_stretch timestamptz,
    retry_at timestamptz,

    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    attempt_started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    ended_at timestamptz,
    -- Its starter has lifted the hours of the jobs below it.
    out_of_hours boolean NOT NULL DEFAULT false,
    -- Its starter's trace, for the executions below it.
    traceparent text,
    -- A step begins once, so a join is passed once.
    UNIQUE (parent_id, path),
    CONSTRAINT step_has_path CHECK ((parent_id IS NULL) = (path IS NULL)),
    CONSTRAINT ended_has_time CHECK ((status = 'running') = (ended_at IS NULL)),
    CONSTRAINT failed_has_failure CHECK ((status = 'failed') = (failure IS NOT NULL))
);
CREATE UNIQUE INDEX one_running_per_chain ON runs (target)
    WHERE kind = 'chain' AND status = 'running' AND NOT queued;
CREATE INDEX runs_running ON runs (kind, id) WHERE status = 'running';
CREATE INDEX runs_by_target ON runs (target, id);
CREATE INDEX runs_succeeded ON runs (target, ended_at) WHERE status = 'succeeded';

-- Committed before the batch job is launched, so that an attempt is launched once at most.
CREATE TABLE launches (
    run_id bigint NOT NULL REFERENCES runs,
    attempt integer NOT NULL,
    -- The batch job as read at the launch.
    spec json NOT NULL,
    -- The main-service replica that watches it.
    owner_id bigint NOT NULL,
    taken_over boolean NOT NULL DEFAULT false,
    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    ended_at timestamptz,
    exit_code integer,
    http_status smallint,
    output_tail text NOT NULL DEFAULT '',
    PRIMARY KEY (run_id, attempt)
);
CREATE INDEX launches_open ON launches (owner_id) WHERE ended_at IS NULL;

-- A run fires a trigger once.
CREATE TABLE trigger_firings (
    target text NOT NULL,
    upstream_run_id bigint NOT NULL REFERENCES runs,
    run_id bigint NOT NULL REFERENCES runs,
    PRIMARY KEY (target, upstream_run_id)
);

-- Every scrape counts the last day's failed runs.
CREATE INDEX runs_failed ON runs (ended_at) WHERE status = 'failed';
