-- name: undoes
SELECT spec ->> 'undoes' FROM jobs WHERE id = $1;

-- name: source
-- Acceptance $2 of job $1, which is to give its results to job $3.
SELECT a.*, e.total, giver.spec AS giver, receiver.spec AS receiver,
       (SELECT spec FROM online_services WHERE code = giver.online_service) AS givers_service,
       (SELECT spec FROM online_services WHERE code = receiver.online_service) AS receivers_service,
       ARRAY(SELECT DISTINCT json_object_keys(plan -> 'service' -> 'capture') FROM executions
             WHERE acceptance_id = a.id AND json_typeof(plan -> 'service' -> 'capture') = 'object') AS captures,
       (SELECT count(*) FROM acceptances given JOIN handovers ON source_acceptance_id = given.id
        WHERE given.job_id = $1) AS handovers,
       EXISTS (SELECT FROM acceptances own
               WHERE job_id = $3 AND NOT EXISTS (SELECT FROM handovers WHERE acceptance_id = own.id)) AS has_uploads
FROM acceptances a
JOIN executions e ON e.acceptance_id = a.id AND e.round_no = 1
JOIN jobs giver ON giver.id = a.job_id
JOIN jobs receiver ON receiver.id = $3
WHERE a.job_id = $1 AND a.acceptance_no = $2;

-- name: attempt_of_run
SELECT attempt FROM runs WHERE id = $1 AND status = 'running';

-- name: plan_for_look_ups
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;

-- name: results
-- Records $2 to $3 of acceptance $1, as far as the service has taken them, and what
-- job $4 has been handed of each. For an undo ($5) a corrected record does not count: its correction may be
-- the right payment. Nor does one that another job is undoing.
SELECT r.seq, ARRAY[its.acceptance_id, p.seq, p.execution_id] AS original, sent.body, sent.captured::text, sent.erased,
       handed.attempt, handed.acceptance_id AS handed_to, handed.seq AS handed_as, handed.state AS handed_state,
       handed.is_corrected_since
FROM generate_series($2::integer, $3) r (seq)
CROSS JOIN LATERAL present_record($1, r.seq) p
CROSS JOIN LATERAL (SELECT acceptance_id FROM executions WHERE id = p.execution_id LIMIT 1) its
CROSS JOIN LATERAL (
    SELECT captured, erased, (SELECT body FROM records WHERE execution_id = p.execution_id AND seq = p.seq)
    FROM outcomes WHERE execution_id = p.execution_id AND seq = p.seq LIMIT 1
) sent
LEFT JOIN LATERAL (
    -- A correction is the same payment as its originals, except to an undo.
    SELECT latest.attempt, (SELECT acceptance_id FROM executions WHERE id = now.execution_id), now.seq, now.state,
           latest.source_acceptance_id <> its.acceptance_id AS is_corrected_since
    FROM (
        SELECT h.* FROM (
            SELECT its.acceptance_id, p.seq
            UNION ALL
            SELECT acceptance_id, seq FROM corrected_records
            WHERE NOT $5::boolean AND present_id = its.acceptance_id AND present_seq = p.seq
        ) same, LATERAL (
            SELECT * FROM handed_records
            WHERE source_acceptance_id = same.acceptance_id AND source_seq = same.seq AND job_id = $4 OFFSET 0
        ) h
        ORDER BY h.attempt DESC LIMIT 1
    ) latest, LATERAL (
        SELECT coalesce(c.present_id, h.acceptance_id), coalesce(c.present_seq, latest.seq) FROM handovers h
        LEFT JOIN LATERAL (SELECT * FROM corrected_records WHERE acceptance_id = h.acceptance_id AND seq = latest.seq LIMIT 1) c ON true
        WHERE h.execution_id = latest.execution_id LIMIT 1
    ) last (acceptance_id, seq), LATERAL (SELECT *, last.seq FROM own_record(last.acceptance_id, last.seq)) now
    LIMIT 1
) handed ON true
WHERE p.state IN ('succeeded', 'accepted')
  AND NOT ($5 AND (p.corrected_in IS NOT NULL OR is_being_undone($1, r.seq, $4)))
  AND (SELECT bool_and(CASE
          WHEN starts_with(name, 'captured:') THEN field_text(coalesce(sent.captured::text, '{}'), substr(name, 10)) = value
          WHEN name = $8 THEN number_text(field_text(sent.body, name)) = number_text(value)
          ELSE field_text(sent.body, name) = value END)
       FROM unnest($6::text[], $7::text[]) AS wanted (name, value)) IS NOT FALSE
ORDER BY r.seq;

-- name: lock_results
-- Handovers from one job take turns, so that each can see whether another came first.
SELECT pg_advisory_xact_lock(hashtext('centercut handover'), hashtext($1));

-- name: link_acceptance
WITH linked AS (
    INSERT INTO handovers SELECT id, acceptance_id, $2, $3 FROM executions WHERE id = $1 RETURNING acceptance_id
)
SELECT acceptance_no FROM acceptances WHERE id = (SELECT acceptance_id FROM linked);

-- name: not_yet_superseded
-- Of records $2 of acceptance $1, with their successors $3 in acceptance number $4; and whether another took one.
SELECT (array_agg(seq) FILTER (WHERE corrected_in IS NULL), array_agg(successor) FILTER (WHERE corrected_in IS NULL),
        bool_or(corrected_in <> $4))
FROM (SELECT *, (SELECT corrected_in FROM corrections WHERE acceptance_id = $1 AND seq = given.seq)
      FROM unnest($2::integer[], $3::integer[]) AS given (seq, successor)) pairs;
