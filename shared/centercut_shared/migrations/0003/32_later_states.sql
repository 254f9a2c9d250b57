-- The transaction that adds a value cannot use it, so every step of this migration compares these as text.
ALTER TYPE outcome_state ADD VALUE 'accepted';
ALTER TYPE outcome_state ADD VALUE 'returned';

ALTER TABLE executions ADD COLUMN late_failures integer NOT NULL DEFAULT 0;
ALTER TABLE outcome_notes DROP CONSTRAINT known_source;

CREATE OR REPLACE TRIGGER only_allowed_moves BEFORE UPDATE OF state, moved ON outcomes FOR EACH ROW
    WHEN (NOT CASE
        WHEN NEW.moved <> OLD.moved THEN
            NEW.moved AND NEW.state = OLD.state AND OLD.state::text IN ('failed', 'held', 'returned')
        WHEN NEW.state = OLD.state THEN true
        WHEN OLD.moved THEN false
        WHEN OLD.state = 'in_doubt' THEN NEW.state <> 'held'
        WHEN OLD.state::text = 'accepted' THEN NEW.state::text IN ('succeeded', 'failed', 'returned')
        WHEN OLD.state = 'succeeded' THEN NEW.state::text = 'returned'
        WHEN OLD.state::text = 'returned' THEN NEW.state::text IN ('succeeded', 'accepted')
        WHEN NEW.state::text IN ('succeeded', 'accepted') THEN true
        WHEN OLD.state = 'waiting' THEN NEW.state = 'failed'
        WHEN OLD.state = 'held' THEN NEW.state IN ('failed', 'waiting')
        WHEN OLD.error_code = 'SKIPPED' THEN NEW.state = 'waiting'
        WHEN OLD.error_code = 'NOT_SENT' THEN NEW.state = 'held'
        WHEN OLD.http_status IN (403, 404, 405, 407, 415) AND OLD.error_code = 'HTTP_' || OLD.http_status THEN
            NEW.state = 'waiting'
        ELSE false
    END)
    EXECUTE FUNCTION refuse_move();

CREATE OR REPLACE VIEW execution_views AS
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
