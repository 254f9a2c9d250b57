-- name: every_round
-- With $5, the line of a record's last round shows its present state.
SELECT r.*, given.position, given.acceptance_no
FROM unnest($2::integer[], $3::integer[]) WITH ORDINALITY AS given (acceptance_no, seq, position)
CROSS JOIN LATERAL (
    SELECT r.seq, r.execution_id, r.body AS own_body, e.status, a.id AS corrected_of,
           $5::boolean AND e.round_no = max(e.round_no) OVER () AS follows, e.round_no, a.processing_date,
           (SELECT corrected_in IS NULL FROM corrected_records
            WHERE acceptance_id = a.id AND seq = given.seq) IS TRUE AS withdrawn
    FROM acceptances a JOIN executions e ON e.acceptance_id = a.id
    CROSS JOIN LATERAL (SELECT * FROM records WHERE execution_id = e.id AND seq = given.seq LIMIT 1) r
    WHERE a.job_id = $1 AND a.acceptance_no = given.acceptance_no
    ORDER BY e.round_no OFFSET 0
) r

-- name: lines
-- Whole records, up to about $4 bytes.
SELECT * FROM (
    SELECT *, sum(bytes) OVER (ORDER BY position RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
    FROM ({lines}) lines
) measured
WHERE coalesce(bytes_before, 0) < $4
ORDER BY position, round_no;

-- name: rounds
SELECT e.id, e.acceptance_id FROM acceptances a JOIN executions e ON e.acceptance_id = a.id
WHERE a.job_id = $1 AND ($2::date IS NULL OR a.processing_date = $2) AND ($3::integer IS NULL OR a.acceptance_no = $3)
  AND a.purged_at IS NULL;

-- name: story
-- All records of one payment lead to the same last one.
SELECT a.purged_at IS NOT NULL AS purged, p.state, p.error_code, kin.*,
       (SELECT true FROM records
        WHERE execution_id = (SELECT id FROM executions WHERE acceptance_id = a.id AND round_no = 1) AND seq = $3) AS exists
FROM acceptances a
CROSS JOIN LATERAL present_record(a.id, $3) p
LEFT JOIN LATERAL (SELECT present_id, present_seq FROM corrected_records WHERE acceptance_id = a.id AND seq = $3 LIMIT 1) c ON true
CROSS JOIN LATERAL (SELECT coalesce(c.present_id, a.id) AS id, coalesce(c.present_seq, $3) AS seq) last
CROSS JOIN LATERAL (
    SELECT array_agg(number ORDER BY number, seq) AS numbers, array_agg(seq ORDER BY number, seq) AS seqs FROM (
        SELECT last.id, last.seq
        UNION ALL SELECT acceptance_id, seq FROM corrected_records WHERE present_id = last.id AND present_seq = last.seq
    ) member, LATERAL (SELECT acceptance_no FROM acceptances WHERE id = member.id LIMIT 1) its (number)
) kin
WHERE a.job_id = $1 AND a.acceptance_no = $2;
