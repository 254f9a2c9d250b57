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

-- Held records keep the job's later files back, also while their round awaits results.
CREATE OR REPLACE VIEW unfinished_acceptances AS
SELECT a.id, a.job_id, a.acceptance_no, a.processing_date, a.sequence_key, a.amount_field, a.columns, a.digest,
       a.registered_at, a.cancelled_at, a.purged_at
FROM acceptances a
WHERE EXISTS (
    SELECT FROM executions e
    WHERE e.acceptance_id = a.id AND (
        e.status IN ('running', 'stopping')
        OR a.cancelled_at IS NULL AND (
            e.status IN ('registered', 'stopped', 'abnormal_termination')
            OR e.next_round_at IS NOT NULL
            OR e.status IN ('awaiting_results', 'processing_error') AND 0 < (
                SELECT sum(records) FROM current_tallies t
                WHERE t.execution_id = e.id AND t.state = 'held' AND NOT t.moved)))
);
