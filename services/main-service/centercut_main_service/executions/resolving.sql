-- name: rounds
-- That execution, or with $2 all rounds of its acceptance.
SELECT e.id, a.columns, a.amount_field, e.plan -> 'service' -> 'capture' AS captures
FROM acceptances a JOIN executions e ON e.acceptance_id = a.id
WHERE a.id = (SELECT acceptance_id FROM executions WHERE id = $1) AND (e.id = $1 OR $2)
ORDER BY e.round_no;

-- name: states
-- Each of the seqs $2, in the last of the rounds $1 that has it.
SELECT r.execution_id, array_agg(given.seq ORDER BY given.seq) AS seqs,
       CASE WHEN r.execution_id IS NULL THEN 'absent' WHEN o.moved THEN 'reregistered'
            ELSE coalesce(nullif(o.state::text, 'waiting'), 'pending') END AS state
FROM (SELECT DISTINCT unnest($2::integer[]) AS seq) given
CROSS JOIN LATERAL (
    SELECT max((SELECT execution_id FROM records WHERE execution_id = id AND seq = given.seq)) AS execution_id
    FROM unnest($1::bigint[]) AS id
) r
LEFT JOIN LATERAL (SELECT state, moved FROM outcomes WHERE execution_id = r.execution_id AND seq = given.seq LIMIT 1) o ON true
GROUP BY 1, 3
ORDER BY 1, 3;

-- name: in_state
-- The records of the rounds $1 in state $2, with the code $3 if that is given. While it runs ($4), a doubt that is due
-- for a recheck is left out. The state is a range, so that only outcomes_unsuccessful gives the order.
SELECT id AS execution_id, $2::outcome_state::text AS state, array_agg(seq ORDER BY seq) AS seqs
FROM unnest($1::bigint[]) AS id, LATERAL (
    SELECT seq FROM outcomes
    WHERE execution_id = id AND state <> 'succeeded' AND (state, seq) > ($2, 0) AND state <= $2
      AND ($3::text IS NULL OR error_code = $3) AND NOT ($4 AND recheck)
    ORDER BY state, seq
) found
GROUP BY id
ORDER BY id;
