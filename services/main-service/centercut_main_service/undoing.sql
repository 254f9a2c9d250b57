-- name: with_backlog
SELECT DISTINCT execution_id FROM undo_backlog;

-- name: undo_of_round
SELECT execution_id FROM handovers
WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = $1) AND is_undo;

-- name: undo
SELECT h.source_acceptance_id, format('Undone by acceptance %s of job %s.', a.acceptance_no, a.job_id) AS note
FROM handovers h JOIN acceptances a ON a.id = h.acceptance_id WHERE h.execution_id = $1;

-- name: take_backlog
WITH taken AS (
    DELETE FROM undo_backlog
    WHERE id = ANY(ARRAY(SELECT id FROM undo_backlog WHERE execution_id = $1 ORDER BY id LIMIT $2))
    RETURNING seqs
)
SELECT source_execution_id, array_agg(source_seq)
FROM taken, unnest(seqs) AS undone (seq),
     LATERAL (SELECT * FROM handed_records WHERE execution_id = $1 AND seq = undone.seq LIMIT 1) link
GROUP BY source_execution_id ORDER BY source_execution_id;

-- name: needless
-- The round's records with no outcome whose originals the service no longer has, or another job is undoing.
SELECT ARRAY(
    SELECT r.seq FROM records r, LATERAL (
        SELECT * FROM handed_records WHERE seq = r.seq AND execution_id = (
            SELECT execution_id FROM handovers
            WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = $1) AND is_undo)
        LIMIT 1
    ) link
    WHERE r.execution_id = $1
      AND coalesce((SELECT state FROM outcomes WHERE execution_id = $1 AND seq = r.seq), 'waiting') = 'waiting'
      AND ((SELECT state NOT IN ('succeeded', 'accepted') FROM outcomes
            WHERE execution_id = link.source_execution_id AND seq = link.source_seq)
           OR is_being_undone(link.source_acceptance_id, link.source_seq, link.job_id)));
