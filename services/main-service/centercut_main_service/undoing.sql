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
), links AS MATERIALIZED (
    SELECT link.*, (SELECT state FROM outcomes WHERE execution_id = source_execution_id AND seq = source_seq)
    FROM taken, unnest(seqs) AS undone (seq), LATERAL (
        SELECT ctid AS place, source_execution_id, source_seq FROM handed_records
        WHERE execution_id = $1 AND seq = undone.seq LIMIT 1
    ) link
), noted AS (
    UPDATE handed_records
    SET undid = (SELECT state FROM outcomes WHERE execution_id = source_execution_id AND seq = source_seq)
    WHERE ctid = ANY(ARRAY(SELECT place FROM links WHERE state IN ('succeeded', 'accepted')))
)
SELECT source_execution_id, array_agg(source_seq) FROM links GROUP BY source_execution_id ORDER BY source_execution_id;

-- name: returned
-- Of the undos of job $1, or of all.
SELECT execution_id, seq FROM returned_undos r
WHERE $1::text IS NULL OR $1 = (
    SELECT job_id FROM acceptances
    WHERE id = (SELECT source_acceptance_id FROM handovers WHERE execution_id = r.execution_id))
ORDER BY execution_id, seq;

-- name: take_returned
-- No row if the undo had not changed its original, as when that had come back by itself.
WITH taken AS (
    DELETE FROM returned_undos WHERE execution_id = $1 AND seq = $2 RETURNING true
), cleared AS (
    UPDATE handed_records SET undid = NULL WHERE execution_id = $1 AND seq = $2 AND EXISTS (TABLE taken)
)
SELECT source_execution_id, source_seq, undid FROM handed_records
WHERE execution_id = $1 AND seq = $2 AND undid IS NOT NULL AND EXISTS (TABLE taken);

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
