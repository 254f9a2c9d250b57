-- name: has_lanes
SELECT EXISTS (SELECT FROM lanes WHERE execution_id = $1);

-- name: one_range
-- The driver cuts it up as it goes.
INSERT INTO lanes (execution_id, lane, remaining)
SELECT id, 2147483647, total FROM executions WHERE id = $1;

-- name: lanes_by_key
INSERT INTO lanes (execution_id, lane, remaining)
SELECT $1, lane, count(*) FROM records WHERE execution_id = $1 AND lane IS NOT NULL GROUP BY lane;

-- name: set_prepared
UPDATE executions SET prepared = true WHERE id = $1;

-- name: set_rechecks
UPDATE outcomes SET recheck = $2 WHERE execution_id = $1 AND state = 'in_doubt' AND recheck <> $2;

-- name: any_lane_owned
SELECT EXISTS (SELECT FROM lanes WHERE execution_id = $1 AND owner_id IS NOT NULL);

-- name: free_waiting
-- The seqs that the walk must go back for: waiting records whose key is no longer in doubt, and
-- doubts that are due for a recheck.
WITH freed AS (
    DELETE FROM outcomes
    WHERE execution_id = $1 AND state = 'waiting' AND (key IS NULL OR key NOT IN (
        SELECT key FROM outcomes WHERE execution_id = $1 AND state = 'in_doubt' AND key IS NOT NULL))
    RETURNING seq
)
SELECT array_agg(seq) FROM (
    SELECT seq FROM freed
    UNION ALL
    SELECT seq FROM outcomes WHERE execution_id = $1 AND state = 'in_doubt' AND recheck
) again;

-- name: rewind_by_key
WITH back AS (
    SELECT (SELECT lane FROM records r WHERE r.execution_id = $1 AND r.seq = wanted.seq) AS lane,
           min(wanted.seq) - 1 AS cursor
    FROM unnest($2::integer[]) AS wanted (seq)
    GROUP BY 1
)
UPDATE lanes l
SET cursor = back.cursor, turn = turn + 1,
    remaining = (SELECT count(*) FROM records r
                 WHERE r.execution_id = $1 AND (r.lane, r.seq) > (l.lane, back.cursor) AND r.lane <= l.lane)
FROM back
WHERE l.execution_id = $1 AND l.lane = back.lane AND l.cursor > back.cursor;

-- name: rewind_ranges
-- A seq belongs to the first range that ends at or after it.
WITH back AS (
    SELECT (SELECT min(lane) FROM lanes WHERE execution_id = $1 AND lane >= seq) AS lane, min(seq) - 1 AS cursor
    FROM unnest($2::integer[]) AS seq
    GROUP BY 1
)
UPDATE lanes l
SET cursor = back.cursor, turn = turn + 1,
    remaining = (SELECT count(*) FROM records r
                 WHERE r.execution_id = $1 AND r.seq > back.cursor AND r.seq <= l.lane)
FROM back
WHERE l.execution_id = $1 AND l.lane = back.lane AND l.cursor > back.cursor;

-- name: schedule_round
UPDATE executions SET next_round_at = now() + make_interval(secs => $2) WHERE id = $1;

-- name: fold_tallies
-- Every transaction below the snapshot's xmin had ended, so none of its deltas is left.
WITH deltas AS (
    DELETE FROM tally_deltas
    WHERE execution_id = $1 AND written_by >= coalesce((SELECT * FROM folded_below($1)), '0')
    RETURNING *
), folded AS (
    INSERT INTO tallies AS t
    SELECT execution_id, state, moved, node, error_code,
           sum(records), sum(amount), sum(calls), sum(call_us), max(longest_call_us)
    FROM deltas
    GROUP BY execution_id, state, moved, node, error_code
    ON CONFLICT (execution_id, state, moved, node, error_code) DO UPDATE
    SET records = t.records + excluded.records, amount = t.amount + excluded.amount,
        calls = t.calls + excluded.calls, call_us = t.call_us + excluded.call_us,
        longest_call_us = greatest(t.longest_call_us, excluded.longest_call_us)
)
SELECT pg_snapshot_xmin(pg_current_snapshot());

-- name: sample_progress
-- Straight after a fold, so the deltas can be left out.
WITH counts AS (
    SELECT coalesce(sum(records) FILTER (WHERE state <> 'waiting'), 0)::integer AS done,
           coalesce(sum(records) FILTER (WHERE state IN ('succeeded', 'failed', 'in_doubt')), 0)::integer AS sent,
           coalesce(sum(records) FILTER (WHERE state = 'failed'), 0)::integer AS failed
    FROM tallies WHERE execution_id = $1
), sampled AS (
    INSERT INTO progress_samples (execution_id, at, done, folded_below)
    SELECT $1, clock_timestamp(), done, $2 FROM counts
    ON CONFLICT DO NOTHING
)
SELECT sent, failed FROM counts;
