-- name: read_chunk
-- If the clock was just set back, the rescuer has yet to move the deadlines for resends back with it.
SELECT seq, key, amount, body, state, recheck, blocker,
       CASE WHEN resend_for_s IS NOT NULL THEN
           resend_for_s - (SELECT greatest(0, extract(epoch FROM read_at - now())::float8) FROM clock)
       END AS resend_for_s
FROM read_chunk($1, $2, $3, $4, $5, $6, $7);

-- name: write
SELECT refused, late_successes_of($1)
FROM (SELECT write_journal_2($1, $2, $3, $4, $5, $6) AS refused FROM leave_receipt($7, $8, $9, $10) OFFSET 0) written;

-- name: raise_epoch
-- Waits for a write that is still under way, and fences one that is still in the network.
UPDATE owners SET epoch = greatest(epoch, $2) WHERE id = $1;

-- name: owned_lanes
SELECT execution_id, lane, turn FROM lanes WHERE owner_id = $1;

-- name: has_outcome
SELECT true FROM outcomes WHERE execution_id = $1 AND seq = $2;
