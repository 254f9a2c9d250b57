-- name: lock
-- All records of one chain of corrections have the same end. A resume, a new round and a purge take this lock too.
WITH ends AS (
    SELECT DISTINCT coalesce(c.present_id, a.id) AS acceptance_id, coalesce(c.present_seq, given.seq) AS seq
    FROM unnest($2::integer[], $3::integer[]) AS given (acceptance_no, seq)
    CROSS JOIN LATERAL (SELECT id FROM acceptances WHERE job_id = $1 AND acceptance_no = given.acceptance_no LIMIT 1) a
    LEFT JOIN LATERAL (SELECT * FROM corrected_records WHERE acceptance_id = a.id AND seq = given.seq LIMIT 1) c ON true
), related AS (
    TABLE ends
    UNION
    SELECT c.acceptance_id, c.seq FROM ends, LATERAL (
        SELECT * FROM corrected_records WHERE present_id = ends.acceptance_id AND present_seq = ends.seq OFFSET 0
    ) c
), locked AS (
    SELECT id FROM acceptances WHERE id = ANY(ARRAY(SELECT acceptance_id FROM related)) AND purged_at IS NULL
    ORDER BY id FOR UPDATE
)
SELECT related.* FROM related JOIN locked ON locked.id = related.acceptance_id;

-- name: standing
-- While a file is unfinished, only its successes are: a resume or a round may yet send any other.
WITH given AS (
    SELECT id, array_agg(seq) AS seqs FROM unnest($1::bigint[], $2::integer[]) AS given (id, seq) GROUP BY id
), files AS MATERIALIZED (
    SELECT id, seqs, (SELECT acceptance_no FROM acceptances WHERE id = given.id),
           (SELECT true FROM unfinished_acceptances u WHERE u.id = given.id) IS NULL AS is_finished,
           (SELECT bool_or(status IN ('running', 'stopping', 'awaiting_results')
                           OR (SELECT true FROM outcomes_set_aside WHERE execution_id = e.id LIMIT 1) IS NOT NULL
                           -- A batch in doubt is sent again as the very same batch.
                           OR CASE WHEN plan -> 'service' ->> 'batch' IS NULL THEN false ELSE (
                               SELECT in_doubt > 0 FROM execution_views WHERE id = e.id) END)
            FROM executions e WHERE acceptance_id = given.id) AS is_in_use,
           -- That goes on after a cancel, and needs the content and the captured values of what is accepted.
           (SELECT bool_or((SELECT true FROM follow_ups WHERE execution_id = e.id))
            FROM executions e WHERE acceptance_id = given.id) IS TRUE AS is_followed_up
    FROM given
)
SELECT id, acceptance_no, coalesce(array_agg(seq) FILTER (WHERE may_go), '{}') AS finished,
       count(*) FILTER (WHERE NOT may_go) AS "left"
FROM files, unnest(seqs) AS seq, LATERAL (
    SELECT NOT is_in_use AND (state = 'succeeded' OR is_finished AND state NOT IN ('pending', 'in_doubt'))
           AND NOT (is_followed_up AND state = 'accepted') AS may_go
    FROM own_record(id, seq)
) own
GROUP BY id, acceptance_no ORDER BY id;

-- name: replies_to_whole_batches
-- A batch's reply is stored with each of its records where the service gives no results, or where the call
-- left a doubt, whose end has a note.
SELECT e.id AS execution_id, o.call_us, o.response FROM unnest($1::bigint[], $2::integer[]) AS given (id, seq),
    LATERAL (SELECT id, plan -> 'service' -> 'batch' AS batch FROM executions WHERE acceptance_id = given.id OFFSET 0) e,
    LATERAL (SELECT call_us, response FROM outcomes WHERE execution_id = e.id AND seq = given.seq LIMIT 1) o
WHERE json_typeof(batch) = 'object' AND response IS NOT NULL AND (
    batch ->> 'results' IS NULL OR (SELECT true FROM outcome_notes WHERE execution_id = e.id AND seq = given.seq LIMIT 1));

-- name: forget_reply_to_batch
-- Only the call's duration tells its other records, so this reads the whole round.
UPDATE outcomes SET response = NULL WHERE execution_id = $1 AND call_us = $2 AND response = $3;

-- name: jobs_with_copies
SELECT DISTINCT h.job_id FROM unnest($1::bigint[], $2::integer[]) AS given (id, seq),
    LATERAL (SELECT * FROM handed_records WHERE source_acceptance_id = given.id AND source_seq = given.seq OFFSET 0) h
WHERE (SELECT body <> '{}' FROM records WHERE execution_id = h.execution_id AND seq = h.seq)
ORDER BY h.job_id;

-- name: erase
-- By address, so that each is a look-up whatever the statistics say.
WITH wanted AS MATERIALIZED (
    SELECT e.id AS execution_id, given.seq FROM unnest($1::bigint[], $2::integer[]) AS given (id, seq),
        LATERAL (SELECT id FROM executions WHERE acceptance_id = given.id OFFSET 0) e
), contents AS (
    UPDATE records SET body = '{}', key = erased_key(key)
    WHERE ctid = ANY(ARRAY(
        SELECT (SELECT ctid FROM records WHERE execution_id = w.execution_id AND seq = w.seq) FROM wanted w))
), replies AS (
    UPDATE outcomes SET response = NULL, captured = NULL, key = erased_key(key), erased = true
    WHERE ctid = ANY(ARRAY(
        SELECT (SELECT ctid FROM outcomes WHERE execution_id = w.execution_id AND seq = w.seq) FROM wanted w))
), said AS (
    SELECT DISTINCT w.execution_id, n.note FROM wanted w, LATERAL (
        SELECT note FROM outcome_notes WHERE execution_id = w.execution_id AND seq = w.seq AND note IS NOT NULL OFFSET 0
    ) n
), notes AS (
    -- One decision leaves its note with each record that it settled, so the copies go too.
    UPDATE outcome_notes SET note = NULL
    WHERE execution_id = ANY(ARRAY(SELECT execution_id FROM said)) AND (execution_id, note) IN (TABLE said)
), findings AS (
    UPDATE kept_findings SET match = '', listed_status = NULL
    WHERE reconciliation_id = ANY(ARRAY(SELECT id FROM reconciliations WHERE acceptance_id = ANY($1)))
      AND (execution_id, seq) IN (TABLE wanted)
), strangers AS (
    -- A statement that was compared with another of the job's files may list these payments too.
    UPDATE kept_findings k SET match = '', listed_status = NULL
    WHERE finding = 'not_in_acceptance' AND reconciliation_id = ANY(ARRAY(
        SELECT (SELECT max(id) FROM reconciliations WHERE acceptance_id = a.id) FROM acceptances a
        WHERE job_id = (SELECT job_id FROM acceptances WHERE id = $1[1])
    )) AND EXISTS (
        SELECT FROM wanted w, unnest((SELECT fields FROM reconciliations WHERE id = k.reconciliation_id)) AS name
        WHERE 0 < strpos(k.match, nullif(ltrim(coalesce(
            (SELECT field_text(body, name) FROM records WHERE execution_id = w.execution_id AND seq = w.seq),
            (SELECT field_text(captured::text, split_part(name, 'captured:', 2)) FROM outcomes
             WHERE execution_id = w.execution_id AND seq = w.seq)), '0'), '')))
)
UPDATE acceptances SET erased_at = now() WHERE id = ANY($1);

-- name: forget_notes_on_files
WITH of_rejections AS (
    UPDATE approvals SET note = NULL WHERE acceptance_id = ANY($1::bigint[]) AND note IS NOT NULL
)
DELETE FROM entry_notes WHERE acceptance_id = ANY($1::bigint[]);
