ALTER TABLE executions DROP CONSTRAINT known_status, ADD CONSTRAINT known_status CHECK (status IN (
    'registered', 'running', 'stopping', 'stopped', 'awaiting_results', 'processing_completed', 'processing_error',
    'abnormal_termination', 'cancelled'));

-- The executions whose accepted records the service is asked about. One sweep goes through all of them.
CREATE TABLE follow_ups (
    execution_id bigint PRIMARY KEY REFERENCES executions,
    job_id text NOT NULL,
    -- The main-service replica that is at work on it. Between sweeps there is none.
    owner_id bigint REFERENCES owners ON DELETE SET NULL,
    next_at timestamptz NOT NULL DEFAULT now(),
    -- When the last whole sweep began: what was due by then has been asked about.
    swept_until timestamptz,
    -- When the sweep that is under way began, and how far it has got.
    sweeping_until timestamptz,
    after_seq integer NOT NULL DEFAULT 0,
    -- A digest of the `follow_up` that it asks by. Under another, all records are asked about at once.
    asked_by text,
    -- When its last record was sent, and how long after that all results should be in.
    sent_at timestamptz NOT NULL DEFAULT now(),
    within_s double precision NOT NULL
);
CREATE UNIQUE INDEX one_follow_up_per_job ON follow_ups (job_id) WHERE owner_id IS NOT NULL;
