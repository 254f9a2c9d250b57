-- name: prepare
-- Statistics may take a new file for one row, and a nested loop over two of those never ends.
SET LOCAL enable_nestloop = off;
SET LOCAL work_mem = '32MB';
CREATE TEMPORARY TABLE statement_rows (LIKE records) ON COMMIT DROP;

-- name: rounds
SELECT array_agg(id) FROM executions WHERE acceptance_id = $1;

-- name: compare
-- Both sides are sorted into groups of equal match, and each entry is judged by its group's figures.
CREATE TEMPORARY TABLE findings ON COMMIT DROP AS
WITH entries AS (
    -- Each record in its latest round. One that a later acceptance has corrected is that one's to answer for.
    SELECT ({of_record}) COLLATE "C" AS match, r.execution_id, r.seq, r.amount,
           coalesce(nullif(o.state, 'waiting')::text, 'pending') AS state
    FROM records r
    LEFT JOIN outcomes o ON o.execution_id = ANY($2::bigint[]) AND (o.execution_id, o.seq) = (r.execution_id, r.seq)
    LEFT JOIN corrections c ON c.acceptance_id = $1 AND c.seq = r.seq
    WHERE r.execution_id = ANY($2) AND o.moved IS NOT TRUE AND (c.seq IS NULL OR o.state IN ('succeeded', 'in_doubt'))
    UNION ALL
    SELECT ({of_row}) COLLATE "C", NULL, seq, amount, NULL FROM statement_rows
), grouped AS (
    SELECT *, count(state) OVER alike AS records,
           count(*) FILTER (WHERE state = 'succeeded') OVER alike AS successes,
           count(*) FILTER (WHERE state = 'in_doubt') OVER alike AS doubts,
           count(*) FILTER (WHERE state IS NULL) OVER alike AS listed,
           min(seq) FILTER (WHERE state IS NULL) OVER alike AS first_row,
           min(amount) FILTER (WHERE state IS NULL) OVER alike AS least_listed,
           max(amount) FILTER (WHERE state IS NULL) OVER alike AS most_listed,
           -- Zero if the successes and the rows have the same amounts. In a plain sum, two errors could cancel.
           sum(CASE WHEN state IS NULL THEN -1 ELSE 1 END * (hashtextextended(trim_scale(amount)::text, 0) >> 1))
               FILTER (WHERE $6::boolean AND (state IS NULL OR state = 'succeeded')) OVER alike AS imbalance
    FROM entries
    -- Empty values, $5, match nothing.
    WINDOW alike AS (PARTITION BY match, match = $5 AND state IS NULL)
), weighed AS (
    SELECT *, $6 AND CASE WHEN records = 1 THEN listed > 0 AND (amount <> least_listed OR amount <> most_listed)
                          ELSE state = 'succeeded' AND doubts = 0 AND listed = successes AND imbalance <> 0
                     END AS differs
    FROM grouped
    WHERE state IS NOT NULL OR records = 0
)
SELECT match, execution_id, seq, state, amount, listed, first_row,
       CASE WHEN least_listed = amount THEN most_listed ELSE least_listed END AS listed_amount,
       unnest(array_remove(CASE WHEN state IS NULL THEN ARRAY['not_in_acceptance'] ELSE ARRAY[
           CASE WHEN listed = 0 AND state = 'in_doubt' THEN 'in_doubt_not_listed'
                WHEN listed = 0 AND state = 'succeeded' THEN 'succeeded_not_listed'
                WHEN listed = 0 THEN NULL
                -- Equal records agree if as many are listed as succeeded. If not, nobody can say which is at fault.
                WHEN records > 1 THEN CASE WHEN doubts > 0 OR successes <> least(listed, records) THEN 'ambiguous' END
                -- A posting of another amount may be another posting.
                WHEN state = 'in_doubt' THEN CASE WHEN NOT differs THEN 'in_doubt_listed' END
                WHEN state <> 'succeeded' THEN 'listed_not_succeeded'
           END,
           CASE WHEN listed > records THEN 'listed_twice' END,
           CASE WHEN differs THEN 'amount_differs' END
       ] END, NULL)) AS finding
FROM weighed;

-- name: counts
SELECT finding, count(*) FROM findings GROUP BY finding;

-- name: items
SELECT left(match, $3) AS match, execution_id, state, listed,
       CASE WHEN state IS NOT NULL THEN seq END AS seq,
       CASE WHEN state IS NOT NULL THEN amount END AS amount,
       CASE WHEN state IS NULL THEN seq ELSE first_row END AS row,
       CASE WHEN state IS NULL THEN amount ELSE listed_amount END AS listed_amount
FROM findings WHERE finding = $1 ORDER BY findings.seq LIMIT $2;

-- name: seqs_by_round
-- A posting of another amount may be another posting.
SELECT execution_id, array_agg(seq) AS seqs
FROM (SELECT execution_id, seq FROM findings WHERE finding = $1 AND state = $2
      EXCEPT
      SELECT execution_id, seq FROM findings WHERE finding = 'amount_differs') sure
GROUP BY execution_id;

-- name: any_rests_on_a_row
SELECT EXISTS (SELECT FROM findings WHERE state IS NOT NULL AND listed > 0);

-- name: ran_at_other_times
SELECT min(started_at) > $3::timestamptz
       OR max(coalesce(ended_at, 'infinity')) FILTER (WHERE started_at IS NOT NULL) < $2::timestamptz
FROM executions WHERE acceptance_id = $1 HAVING NOT bool_or(needs_reconciling(id));

-- name: other_rounds
-- Of the job's other acceptances, the rounds that ran at some time from $3 to $4. Not where the match, $2,
-- has the id by which the later of the two was compared with the earlier: they share no id that is taken.
-- One that needs reconciling may have run at any time.
SELECT e.id, e.status IN ('running', 'stopping') OR needs_reconciling(e.id) AS is_active,
       a.acceptance_no, a.columns, a.purged_at IS NOT NULL AS is_purged
FROM acceptances a, LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id OFFSET 0) e
WHERE a.job_id = (SELECT job_id FROM acceptances WHERE id = $1) AND a.id <> $1
  AND (e.started_at <= coalesce($4::timestamptz, 'infinity')
       AND coalesce(e.ended_at, 'infinity') >= coalesce($3::timestamptz, '-infinity')
       OR needs_reconciling(e.id))
  AND ((SELECT id_field = ANY($2::text[]) FROM comparisons WHERE acceptance_id = greatest(a.id, $1))
       AND (SELECT bool_or(of_ids) FROM fingerprint_sets WHERE acceptance_id = least(a.id, $1))) IS NOT TRUE
ORDER BY e.id;

-- name: gist
-- Of a value, or of the JSON that starts with it. The same for all the spellings that match.
btrim(split_part({text}, ',', 1), '" }}-.0')

-- name: flag_shared
-- By the records of round $1 that are posted or may be, such as those in flight if it is active ($2).
-- If it is purged ($3), any row may be its own.
WITH resting AS (
    SELECT match, {gist_of_match} AS gist FROM findings WHERE state IS NOT NULL AND listed > 0
), likely AS (
    -- Parsing every body would take three times as long. Only a body that has no escape, and the first field's
    -- name ($5) just once, is ruled out by its text, and only while no match has that field blank.
    SELECT seq, body FROM records
    WHERE execution_id = $1 AND CASE
        WHEN strpos(body, '\') = 0 AND split_part(body, $5, 3) = ''
             AND NOT EXISTS (SELECT FROM resting WHERE gist = '')
        THEN {gist_of_body} ELSE ''
    END IN (SELECT gist FROM resting UNION ALL SELECT '')
    OFFSET 0
), alike AS (
    SELECT match, seq FROM (SELECT ({of_record}) COLLATE "C" AS match, seq FROM likely OFFSET 0) parsed
    WHERE match IN (SELECT match FROM resting)
    OFFSET 0
), shared AS (
    SELECT match FROM resting WHERE $3::boolean
    UNION ALL
    SELECT match FROM alike
    WHERE CASE coalesce((SELECT state FROM outcomes WHERE execution_id = $1 AND seq = alike.seq), 'waiting')
        WHEN 'succeeded' THEN true WHEN 'in_doubt' THEN true WHEN 'waiting' THEN $2::boolean END
), replaced AS (
    DELETE FROM findings WHERE state IS NOT NULL AND match IN (SELECT match FROM shared) RETURNING *
), flagged AS (
    INSERT INTO findings
    SELECT DISTINCT match, execution_id, seq, state, amount, listed, first_row, listed_amount, 'ambiguous'
    FROM replaced
)
SELECT EXISTS (SELECT FROM replaced);
