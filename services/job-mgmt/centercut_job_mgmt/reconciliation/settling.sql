-- name: proven
SELECT execution_id, state, proves, array_agg(seq ORDER BY seq) AS seqs
FROM (SELECT DISTINCT execution_id, state, proves, seq FROM findings WHERE proves IS NOT NULL) sure
GROUP BY execution_id, state, proves ORDER BY execution_id, state, proves;

-- name: mark_settled
UPDATE findings SET settled_as = proves FROM unnest($1::integer[]) AS settled (seq)
WHERE findings.seq = settled.seq AND finding <> 'listed_twice';
