-- name: plan_for_bulk
-- Statistics may take a new file for one row, and a nested loop over two of those never ends.
SET LOCAL enable_nestloop = off;
SET LOCAL work_mem = '32MB';

-- name: rounds
SELECT array_agg(id) FROM executions WHERE acceptance_id = $1;

-- name: rounds_of_corrections
SELECT ARRAY(SELECT id FROM executions WHERE acceptance_id IN (
    SELECT present_id FROM corrected_records WHERE acceptance_id = $1 AND corrected_in IS NOT NULL));

-- name: has_both_signs
SELECT coalesce(min(amount) < 0 AND max(amount) > 0, false) FROM records WHERE execution_id = ANY($1::bigint[]);

-- name: lengths
SELECT ARRAY(
    SELECT DISTINCT length({value}) FROM records r
    LEFT JOIN outcomes o ON o.execution_id = ANY($1::bigint[]) AND (o.execution_id, o.seq) = (r.execution_id, r.seq)
    WHERE r.execution_id = ANY($1)
    EXCEPT SELECT 0);

-- name: prepare
CREATE TEMPORARY TABLE statement_rows (
    row_no integer, line integer, match text COLLATE "C", says text, status text, amount numeric, fault text
) ON COMMIT DROP;

-- name: read_ledger
-- Each record in each of its rounds. One that another acceptance has taken over is an earlier try too.
CREATE TEMPORARY TABLE ours ON COMMIT DROP AS
SELECT ({of_record}) COLLATE "C" AS match, r.execution_id, r.seq, r.amount,
       o.moved IS TRUE OR is_superseded AS is_earlier_try,
       coalesce(nullif(o.state, 'waiting')::text, 'pending') AS state, is_superseded, false AS is_correction
FROM records r
LEFT JOIN outcomes o ON o.execution_id = ANY($2::bigint[]) AND (o.execution_id, o.seq) = (r.execution_id, r.seq)
LEFT JOIN corrections c ON c.acceptance_id = $1 AND c.seq = r.seq
CROSS JOIN LATERAL (
    SELECT c.seq IS NOT NULL AND o.moved IS NOT TRUE AND (o.state IN ('succeeded', 'in_doubt', 'accepted')) IS NOT TRUE
) given_up (is_superseded)
WHERE r.execution_id = ANY($2);

-- name: read_corrections
-- Adds the records as which the corrected ones stand now, from the rounds $2. Where a correction has changed
-- the match, its original counts as a record again, since a posting of that would be a second payment.
WITH corrected AS (
    SELECT ours.execution_id, seq, match, present_id, present_seq FROM ours JOIN corrected_records USING (seq)
    WHERE is_superseded AND acceptance_id = $1 AND corrected_in IS NOT NULL
), pairs AS (
    SELECT c.execution_id AS original_round, c.seq AS original_seq, c.match AS original_match,
           coalesce(({of_record}) COLLATE "C", c.match) AS match, r.execution_id, r.seq, r.amount,
           o.moved IS TRUE AS is_earlier_try, coalesce(nullif(o.state, 'waiting')::text, 'pending') AS state
    FROM corrected c
    JOIN executions e ON e.id = ANY($2::bigint[]) AND e.acceptance_id = c.present_id
    JOIN records r ON r.execution_id = ANY($2) AND (r.execution_id, r.seq) = (e.id, c.present_seq)
    LEFT JOIN outcomes o ON o.execution_id = ANY($2) AND (o.execution_id, o.seq) = (r.execution_id, r.seq)
), changed AS (
    UPDATE ours SET is_earlier_try = false FROM pairs p
    WHERE (ours.execution_id, ours.seq) = (p.original_round, p.original_seq)
      AND p.match <> p.original_match AND NOT p.is_earlier_try
)
INSERT INTO ours
SELECT DISTINCT ON (execution_id, seq) match, execution_id, seq, amount, is_earlier_try, state, false, true FROM pairs;

-- name: group
-- The records of equal match. Usually a group is one record.
CREATE TEMPORARY TABLE groups ON COMMIT DROP AS
SELECT match, count(*) FILTER (WHERE NOT is_earlier_try) AS records,
       count(*) FILTER (WHERE state = 'succeeded') AS successes,
       count(*) FILTER (WHERE state IN ('in_doubt', 'accepted')) AS undecided,
       count(*) FILTER (WHERE state = 'returned') AS returns,
       count(*) FILTER (WHERE state = 'returned' AND is_earlier_try) AS earlier_returns,
       count(*) FILTER (WHERE state = 'failed' AND is_earlier_try) AS earlier_refusals,
       min(amount) FILTER (WHERE NOT is_earlier_try) AS least, max(amount) FILTER (WHERE NOT is_earlier_try) AS most,
       -- Equal for two lists of the same amounts. In a plain sum, two errors could cancel.
       sum(hash_numeric_extended(amount, 0) >> 1) FILTER (WHERE state = 'succeeded') AS digest
FROM ours GROUP BY match HAVING NOT bool_and(is_earlier_try);

-- name: pair
-- Empty values, $1, match nothing. Only a posting's sign means something.
CREATE TEMPORARY TABLE paired ON COMMIT DROP AS
SELECT s.*, g.match IS NOT NULL AS has_record,
       s.amount > 0 AND g.most < 0 OR s.amount < 0 AND g.least > 0 AS is_opposite,
       abs(s.amount) = abs(g.least) AS has_its_amount
FROM statement_rows s LEFT JOIN groups g ON g.match = s.match AND g.match <> $1;

-- name: keep_one_line_a_row
-- Of the words in a row's text, those stay that are a record's, or else one. A row that names two proves neither.
WITH counted AS MATERIALIZED (
    SELECT ctid AS place, has_record, count(*) FILTER (WHERE has_record) OVER its_row AS fits,
           match = max(match) OVER its_row AS is_last
    FROM paired WINDOW its_row AS (PARTITION BY row_no)
), dropped AS (
    DELETE FROM paired USING counted c WHERE ctid = place AND NOT c.has_record AND (fits > 0 OR NOT is_last)
)
UPDATE paired SET says = 'several' FROM counted c WHERE ctid = place AND c.has_record AND fits > 1;

-- name: faults
SELECT DISTINCT line, fault FROM paired WHERE has_record AND fault IS NOT NULL ORDER BY line LIMIT $1;

-- name: signs
SELECT count(*) FILTER (WHERE NOT is_opposite), count(*) FILTER (WHERE is_opposite)
FROM paired WHERE has_record AND says = 'posted';

-- name: mark_returns
-- All of them if $1. Otherwise only those that cancel a posting, which holds whichever sign a posting has.
WITH marked AS (
    UPDATE paired SET says = 'returned'
    FROM (SELECT match FROM paired WHERE has_record AND says = 'posted' GROUP BY match
          HAVING $1::boolean OR count(*) FILTER (WHERE is_opposite) = count(*) FILTER (WHERE NOT is_opposite)) sure
    WHERE paired.match = sure.match AND is_opposite AND says = 'posted'
    RETURNING 1
)
SELECT count(*) - (SELECT count(*) FROM marked) FROM paired WHERE is_opposite AND says = 'posted';

-- name: judge
-- $1: amounts are compared. $2: the match has a captured value, which a doubt lacks.
CREATE TEMPORARY TABLE findings ON COMMIT DROP AS
WITH listings AS (
    SELECT match, count(*) AS listed, min(row_no) AS first_row,
           count(*) FILTER (WHERE says = 'posted') AS posted, count(*) FILTER (WHERE says = 'returned') AS returned,
           count(*) FILTER (WHERE says = 'refused') AS refused, count(*) FILTER (WHERE says = 'waiting') AS waiting,
           bool_or(says = 'unknown') AS has_unknown, bool_or(says = 'several') AS names_several,
           coalesce(max(status) FILTER (WHERE says = 'unknown'), max(status) FILTER (WHERE says = 'returned'),
                    max(status) FILTER (WHERE says = 'posted'), max(status)) AS listed_status,
           coalesce(max(amount) FILTER (WHERE NOT has_its_amount), max(amount)) AS listed_amount,
           count(*) FILTER (WHERE says = 'posted' AND has_its_amount AND NOT is_opposite) AS right_postings,
           bool_and(has_its_amount IS TRUE) AS all_have_its_amount,
           sum(hash_numeric_extended(amount, 0) >> 1) FILTER (WHERE says = 'posted') AS listed_digest
    FROM paired WHERE has_record GROUP BY match
), told AS (
    -- What its rows together say of each group. A refusal or a return may be that of an earlier round.
    SELECT *, CASE
        WHEN listed IS NULL THEN 'nothing'
        WHEN has_unknown THEN 'unknown'
        WHEN names_several THEN 'unclear'
        -- Equal records agree if as many are posted as succeeded. If not, nobody can say which is at fault.
        WHEN records > 1 THEN CASE
            WHEN undecided = 0 AND waiting = 0 AND (
                successes = least(posted - returned, records) OR (successes, returns) = (posted, returned))
            THEN 'agreement' ELSE 'unclear' END
        WHEN posted > returned THEN 'posted'
        WHEN returned > earlier_returns THEN CASE WHEN waiting = 0 THEN 'returned' ELSE 'unclear' END
        WHEN returned > 0 AND posted > 0 THEN CASE WHEN successes > 0 THEN 'posted' ELSE 'unclear' END
        WHEN refused > earlier_refusals THEN CASE WHEN waiting = 0 THEN 'refused' ELSE 'unclear' END
        WHEN waiting > 0 THEN 'waiting'
        ELSE 'nothing'
    END AS says
    FROM groups LEFT JOIN listings USING (match)
), weighed AS (
    SELECT *, coalesce(posted - returned > records, false) AS is_twice, coalesce($1::boolean AND CASE
        WHEN says = 'agreement' THEN posted = successes AND returned = 0 AND digest IS DISTINCT FROM listed_digest
        WHEN says = 'posted' THEN right_postings < greatest(posted - returned, 1)
        WHEN says IN ('returned', 'refused', 'waiting') THEN NOT all_have_its_amount
    END, false) AS differs
    FROM told
), judged AS (
    SELECT match, execution_id, seq, state, amount, coalesce(listed, 0) AS listed, first_row, listed_amount,
           listed_status, says, is_twice, is_superseded, is_correction,
           differs AND (records = 1 OR state = 'succeeded') AS differs, CASE
        WHEN says = 'unknown' THEN 'unknown_status'
        WHEN says = 'unclear' OR (says, state) = ('nothing', 'in_doubt') AND $2::boolean THEN 'ambiguous'
        WHEN says = 'nothing' AND state IN ('in_doubt', 'accepted', 'succeeded') THEN state || '_not_listed'
        WHEN says = 'posted' AND state IN ('failed', 'held', 'returned', 'pending')
             OR says = 'waiting' AND state IN ('failed', 'held', 'pending')
             OR says = 'returned' AND state = 'pending' THEN 'listed_not_succeeded'
        -- A row of another amount may be another payment's, or a return of only a part.
        WHEN differs THEN NULL
        WHEN says = 'posted' AND state IN ('in_doubt', 'accepted') THEN state || '_listed'
        WHEN says = 'returned' AND state IN ('in_doubt', 'accepted', 'succeeded') THEN 'listed_returned'
        WHEN says = 'refused' AND state IN ('in_doubt', 'accepted') THEN 'listed_refused'
        WHEN says = 'waiting' AND state = 'in_doubt' THEN 'listed_waiting'
        WHEN says IN ('refused', 'waiting') AND state = 'succeeded' THEN 'succeeded_not_posted'
    END AS finding
    FROM weighed JOIN ours USING (match)
    WHERE NOT is_earlier_try AND (is_twice OR differs OR NOT (says IN ('posted', 'agreement') AND successes = records))
)
SELECT unnest(array_remove(ARRAY[
           finding, CASE WHEN is_twice THEN 'listed_twice' END, CASE WHEN differs THEN 'amount_differs' END
       ], NULL)) AS finding,
       match, execution_id, seq, state, amount, listed, first_row, listed_amount, listed_status, says,
       CASE WHEN NOT (differs OR is_superseded) THEN CASE
           WHEN finding IN ('in_doubt_listed', 'accepted_listed') OR (says, state) = ('posted', 'pending') THEN 'succeeded'
           WHEN finding = 'listed_returned' THEN 'returned'
           WHEN finding = 'listed_refused' THEN 'failed'
           WHEN finding = 'listed_waiting' THEN 'accepted'
       END END AS proves, NULL::text AS settled_as
FROM judged WHERE NOT is_correction
UNION ALL
-- Only its own acceptance can tell a correction's rows from those of its earlier tries, and settle it.
SELECT 'correction_differs', match, execution_id, seq, state, amount, listed, first_row, listed_amount, listed_status,
       says, NULL, NULL
FROM judged WHERE is_correction AND (finding IS NOT NULL OR is_twice OR differs)
UNION ALL
SELECT 'not_in_acceptance', match, NULL, NULL, NULL, NULL, 1, row_no, amount, status, says, NULL, NULL
FROM paired WHERE NOT has_record;

-- name: forget_absence
WITH forgotten AS (
    DELETE FROM findings WHERE finding = ANY($1::text[]) AND NOT EXISTS (SELECT FROM paired WHERE has_record)
    RETURNING 1
)
SELECT EXISTS (SELECT FROM forgotten);

-- name: counts
SELECT finding, count(*) FROM findings GROUP BY finding;

-- name: sayings
-- What the rows say on which findings rest. NULL if none rests on a row at all.
SELECT array_agg(DISTINCT says) FROM findings
WHERE state IS NOT NULL AND listed > 0 AND finding <> 'correction_differs';

-- name: ran_at_other_times
SELECT min(started_at) > $3::timestamptz
       OR max(coalesce(ended_at, 'infinity')) FILTER (WHERE started_at IS NOT NULL) < $2::timestamptz
FROM executions WHERE acceptance_id = $1 HAVING NOT bool_or(needs_reconciling(id));

-- name: other_rounds
-- Of the job's other acceptances, the rounds that ran at some time from $3 to $4. Not where the match, $2,
-- has the id by which the later of the two was compared with the earlier: they share no id that is taken.
-- They may share one that was returned, though, or one that was refused, which matters if the sayings, $5, have that.
-- One that needs reconciling may have run at any time. One that ended before $3 counts for its returns and its late
-- refusals, since a statement lists those on the day on which they happened.
SELECT e.id, e.status IN ('running', 'stopping') OR needs_reconciling(e.id) AS is_active,
       a.acceptance_no, a.columns, a.purged_at IS NOT NULL AS is_purged, is_before
FROM acceptances a, LATERAL (SELECT * FROM executions WHERE acceptance_id = a.id OFFSET 0) e,
     LATERAL (SELECT (e.ended_at < $3::timestamptz) IS TRUE AND NOT needs_reconciling(e.id)) ended (is_before)
WHERE a.job_id = (SELECT job_id FROM acceptances WHERE id = $1) AND a.id <> $1
  AND (e.started_at <= coalesce($4::timestamptz, 'infinity') OR needs_reconciling(e.id))
  AND (NOT is_before OR a.purged_at IS NULL AND (
       'refused' = ANY($5::text[]) AND e.late_failures > 0
       OR 'returned' = ANY($5) AND (
           SELECT sum(records) > 0 FROM current_tallies WHERE execution_id = e.id AND state = 'returned')))
  AND ((SELECT id_field = ANY($2::text[]) FROM comparisons WHERE acceptance_id = greatest(a.id, $1))
       AND (SELECT bool_or(of_ids) FROM fingerprint_sets WHERE acceptance_id = least(a.id, $1))
       AND (a.id > $1 OR (SELECT count(*) = 0 FROM current_tallies WHERE execution_id = e.id AND records > 0
                          AND (state = 'returned' OR state = 'failed' AND 'refused' = ANY($5))))) IS NOT TRUE
ORDER BY e.id;

-- name: flag_erased
-- An erased record has only its amount left, so any row of that amount may be its own. The rounds are $3, and
-- those of acceptance $1 unless the match, $2, has its id.
WITH rounds AS MATERIALIZED (
    SELECT id FROM executions e
    WHERE (id = ANY($3::bigint[]) OR acceptance_id = $1
           AND (SELECT id_field = ANY($2::text[]) FROM comparisons WHERE acceptance_id = $1) IS NOT TRUE)
      AND (SELECT erased_at FROM acceptances WHERE id = e.acceptance_id) IS NOT NULL
), erased AS MATERIALIZED (
    -- Usually nothing is erased, and then no outcome is read, whatever the plan.
    SELECT DISTINCT abs(amount) AS amount, state = 'failed' AS has_failed FROM outcomes
    WHERE EXISTS (SELECT FROM rounds) AND erased AND state <> 'held' AND execution_id = ANY(ARRAY(SELECT id FROM rounds))
), replaced AS (
    DELETE FROM findings f WHERE proves IS NOT NULL AND EXISTS (
        SELECT FROM erased WHERE (amount = abs(f.listed_amount)) IS NOT FALSE AND (NOT has_failed OR f.says = 'refused'))
    RETURNING *
), flagged AS (
    INSERT INTO findings
    SELECT DISTINCT 'ambiguous', match, execution_id, seq, state, amount, listed, first_row, listed_amount, listed_status, says
    FROM replaced
)
SELECT EXISTS (SELECT FROM replaced);

-- name: gist
-- Of a value, or of the JSON that starts with it. The same for all the spellings that match.
lower(btrim(split_part({text}, ',', 1), '" }}-.0' || chr(160)) COLLATE "C")

-- name: flag_shared
-- By the records of round $1 that may have such a row, such as those in flight if it is active ($2).
-- If it is purged ($3), any row may be its own. If it ended before the statement's period ($6), only late news may.
WITH resting AS (
    SELECT match, says, {gist_of_match} AS gist FROM findings
    WHERE state IS NOT NULL AND listed > 0 AND finding <> 'correction_differs'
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
    SELECT match FROM (
        SELECT match, coalesce((SELECT state FROM outcomes WHERE execution_id = $1 AND seq = alike.seq), 'waiting') AS state
        FROM alike OFFSET 0
    ) theirs JOIN (SELECT DISTINCT match, says FROM resting) rested USING (match)
    WHERE CASE state WHEN 'held' THEN false WHEN 'waiting' THEN $2::boolean WHEN 'failed' THEN says = 'refused' ELSE true END
      AND (NOT $6::boolean OR state = 'failed' OR state = 'returned' AND says = 'returned')
), replaced AS (
    DELETE FROM findings WHERE state IS NOT NULL AND match IN (SELECT match FROM shared) RETURNING *
), flagged AS (
    INSERT INTO findings
    SELECT DISTINCT 'ambiguous', match, execution_id, seq, state, amount, listed, first_row, listed_amount, listed_status, says
    FROM replaced
)
SELECT EXISTS (SELECT FROM replaced);
