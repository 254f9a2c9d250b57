-- Totals follow `outcomes` by trigger, so they are exact whatever changes it. Writers only append
-- deltas, and never wait for one another; the driver folds the deltas into `tallies` as it goes.

CREATE TABLE tallies (
    execution_id bigint NOT NULL,
    state outcome_state NOT NULL,
    moved boolean NOT NULL,
    node text NOT NULL,
    error_code text NOT NULL,
    records bigint NOT NULL,
    amount numeric NOT NULL,
    -- The records whose call was timed, and the sum and the longest of their times.
    calls bigint NOT NULL,
    call_us bigint NOT NULL,
    longest_call_us integer NOT NULL,
    PRIMARY KEY (execution_id, state, moved, node, error_code)
);

CREATE TABLE tally_deltas (LIKE tallies, written_by xid8 NOT NULL DEFAULT pg_current_xact_id());
CREATE INDEX tally_deltas_by_execution ON tally_deltas (execution_id, written_by);

-- How many records had been dealt with, at each fold: for rate, ETA and plots.
CREATE TABLE progress_samples (
    execution_id bigint NOT NULL,
    at timestamptz NOT NULL,
    done integer NOT NULL,
    folded_below xid8,
    pace json,
    PRIMARY KEY (execution_id, at)
);

-- Where an execution's unfolded deltas begin. An old snapshot keeps the folded ones in the index, and
-- this skips them. Only a fold of the last seconds counts: a restored dump has other transaction ids.
CREATE FUNCTION folded_below(of_execution bigint) RETURNS SETOF xid8 LANGUAGE sql STABLE AS $$
    SELECT folded_below FROM progress_samples
    WHERE execution_id = of_execution AND at BETWEEN now() - interval '5 s' AND now() + interval '5 s'
    ORDER BY at DESC LIMIT 1
$$;

CREATE VIEW current_tallies AS
SELECT * FROM tallies
UNION ALL
SELECT e.id, d.* FROM executions e
CROSS JOIN LATERAL (
    SELECT state, moved, node, error_code, records, amount, calls, call_us, longest_call_us FROM tally_deltas
    WHERE execution_id = e.id AND written_by >= coalesce((SELECT * FROM folded_below(e.id)), '0')
    OFFSET 0  -- Keeps it a look-up per execution, whatever the statistics say.
) d;

CREATE FUNCTION tally_outcomes() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sign CONSTANT integer := TG_ARGV[0];
BEGIN
    INSERT INTO tally_deltas
    SELECT execution_id, state, moved, coalesce(node, ''), coalesce(error_code, ''), sign * count(*),
           sign * coalesce(sum(amount), 0), sign * count(call_us), sign * coalesce(sum(call_us), 0),
           coalesce(max(call_us), 0)
    FROM changed
    GROUP BY execution_id, state, moved, node, error_code;
    RETURN NULL;
END $$;

CREATE TRIGGER tally_inserted AFTER INSERT ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_outcomes('1');
CREATE TRIGGER tally_updated_to AFTER UPDATE ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_outcomes('1');
CREATE TRIGGER tally_updated_from AFTER UPDATE ON outcomes REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_outcomes('-1');
-- Only `waiting` rows are deleted in a live acceptance, and they count as pending, which is never
-- read from the tallies. So there is no delete trigger, and a purge keeps its totals.

-- Executions with their counts. The cost of a row does not grow with its records.
CREATE VIEW execution_views AS
SELECT e.id, e.acceptance_id, e.job_id, e.round_no, e.total, e.amount, e.nonce, e.status, e.cause, e.reason, e.plan,
       e.overrides, e.threads, e.stop_after, e.failed_before, e.registered_automatically, e.automatic,
       e.stopped_with_all, e.owner_id, e.revision, e.starts, e.prepared, e.next_round_at, e.subsequent_run_id,
       e.registered_at, e.started_at, e.resumed_at, e.ended_at, e.paused_s,
       a.acceptance_no, a.processing_date, a.sequence_key, a.cancelled_at,
       t.succeeded, t.failed, t.in_doubt, t.held,
       e.total - t.succeeded - t.failed - t.in_doubt - t.held - t.accepted - t.returned AS pending,
       e.reason_code, t.accepted, t.returned
FROM executions e
JOIN acceptances a ON a.id = e.acceptance_id
CROSS JOIN LATERAL (
    SELECT coalesce(sum(records) FILTER (WHERE state = 'succeeded'), 0)::integer AS succeeded,
           coalesce(sum(records) FILTER (WHERE state = 'failed'), 0)::integer AS failed,
           coalesce(sum(records) FILTER (WHERE state = 'in_doubt'), 0)::integer AS in_doubt,
           coalesce(sum(records) FILTER (WHERE state = 'held'), 0)::integer AS held,
           coalesce(sum(records) FILTER (WHERE state::text = 'accepted'), 0)::integer AS accepted,
           coalesce(sum(records) FILTER (WHERE state::text = 'returned'), 0)::integer AS returned
    FROM current_tallies WHERE execution_id = e.id
) t;

-- Not cancelled, and with a round that has not ended, a round to come, or records still held.
CREATE VIEW unfinished_acceptances AS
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
