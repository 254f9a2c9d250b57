-- An execution's reason gets a code, so that nothing has to read its words.
ALTER TABLE executions ADD COLUMN reason_code text;

UPDATE executions
SET reason_code = CASE
    WHEN cause = 'misconfigured' AND reason LIKE '%in its rejected_statuses' THEN 'wrong_address'
    WHEN cause = 'in_doubt' AND reason LIKE '%add to the online service''s replies%' THEN 'unclear_replies'
    WHEN status = 'cancelled' THEN 'rejected'
    WHEN cause = 'requested' THEN 'cancelled'
    ELSE coalesce(cause, 'other')
END
WHERE reason IS NOT NULL;

CREATE OR REPLACE VIEW execution_views AS
SELECT e.id, e.acceptance_id, e.job_id, e.round_no, e.total, e.amount, e.nonce, e.status, e.cause, e.reason, e.plan,
       e.overrides, e.threads, e.stop_after, e.failed_before, e.registered_automatically, e.automatic,
       e.stopped_with_all, e.owner_id, e.revision, e.starts, e.prepared, e.next_round_at, e.subsequent_run_id,
       e.registered_at, e.started_at, e.resumed_at, e.ended_at, e.paused_s,
       a.acceptance_no, a.processing_date, a.sequence_key, a.cancelled_at,
       t.succeeded, t.failed, t.in_doubt, t.held,
       e.total - t.succeeded - t.failed - t.in_doubt - t.held AS pending,
       e.reason_code
FROM executions e
JOIN acceptances a ON a.id = e.acceptance_id
CROSS JOIN LATERAL (
    SELECT coalesce(sum(records) FILTER (WHERE state = 'succeeded'), 0)::integer AS succeeded,
           coalesce(sum(records) FILTER (WHERE state = 'failed'), 0)::integer AS failed,
           coalesce(sum(records) FILTER (WHERE state = 'in_doubt'), 0)::integer AS in_doubt,
           coalesce(sum(records) FILTER (WHERE state = 'held'), 0)::integer AS held
    FROM current_tallies WHERE execution_id = e.id
) t;
