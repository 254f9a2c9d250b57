-- name: note_reconciled
INSERT INTO reconciled_acceptances (acceptance_id, loss_id, last_round)
SELECT $1, id, CASE WHEN 0 < (
    SELECT sum(records) FROM current_tallies
    WHERE execution_id = ANY(ARRAY(SELECT id FROM executions WHERE acceptance_id = $1))
      AND state IN ('failed', 'held') AND NOT moved
) THEN $2::integer END
FROM latest_loss
ON CONFLICT (acceptance_id) DO UPDATE SET loss_id = excluded.loss_id, last_round = excluded.last_round;

-- name: reason
SELECT reason FROM latest_loss;

-- name: loss
SELECT noticed_at, reason, remembers_until, released_at, released_by FROM latest_loss;

-- name: checking
SELECT coalesce(change_since(lineage), change) FROM lineage;

-- name: executions
SELECT ARRAY(
    SELECT id FROM executions
    WHERE status IN ('registered', 'stopping', 'stopped', 'abnormal_termination') AND needs_reconciling(id)
      AND ($1::text[] IS NULL OR job_id = ANY($1))
    ORDER BY id);

-- name: release
-- Work that began before `released_at` stays held. That must be all that there is, also if the clock was set back.
UPDATE losses
SET released_by = $1, released_at = greatest(
    clock_timestamp(),
    (SELECT max(registered_at) + interval '1 microsecond' FROM acceptances),
    (SELECT max(started_at) + interval '1 microsecond' FROM runs))
WHERE released_at IS NULL
RETURNING true;

-- name: outlook
SELECT EXISTS (SELECT FROM lineage WHERE questioned_at IS NOT NULL) AS is_questioned,
       EXISTS (SELECT FROM witnesses WHERE NOT is_recent(seen_at, $1)) AND silence_counts($1) AS has_silent_witness;

-- name: strike_off_silent
DELETE FROM witnesses WHERE NOT is_recent(seen_at, $1) AND (SELECT silence_counts($1));

-- name: lock_case
-- Counters leap by the seconds that are missing, so a second restore of one backup leaps further.
SELECT change, loss, remembers_until, NOT is_recent(questioned_at, $1) AS is_overdue,
       1000 + greatest(0, extract(epoch FROM now() - remembers_until))::integer AS leap
FROM lineage WHERE questioned_at IS NOT NULL FOR UPDATE;

-- name: silent_witnesses
SELECT min(name) FROM witnesses WHERE owes_testimony;

-- name: close_case
WITH gone AS (DELETE FROM witnesses WHERE owes_testimony)
UPDATE lineage SET questioned_at = NULL, change = NULL, loss = NULL, remembers_until = NULL;

-- name: record_loss
-- A registered execution is held with no change of its own, so attention is told to look at it.
WITH marked AS (
    INSERT INTO attention_marks (acceptance_id) SELECT acceptance_id FROM executions WHERE status = 'registered'
)
INSERT INTO losses (reason, remembers_until) VALUES ($1, $2);

-- name: skip_ids
-- Living processes, Kubernetes and people's scripts know ids that the database would hand out again.
SELECT setval(ids, nextval(ids) + $1::integer)
FROM unnest(ARRAY['owners', 'acceptances', 'executions', 'runs']) name, pg_get_serial_sequence(name, 'id') ids;

-- name: outdate_executions
-- Nodes keep a plan under `starts`, and orders name a `revision`; they may know higher ones than the database.
UPDATE executions SET stopped_with_all = false, starts = starts + $1, revision = revision + $1
WHERE status IN ('registered', 'running', 'stopping', 'stopped', 'abnormal_termination')
RETURNING id, status;

-- name: forget_transaction_ids
-- They mean nothing on another server; see `folded_below`.
UPDATE progress_samples SET folded_below = NULL
WHERE at > now() - interval '5 s'
  AND execution_id = ANY(ARRAY(SELECT id FROM executions WHERE status IN ('stopping', 'stopped')));
