-- name: has_lanes
SELECT EXISTS (SELECT FROM lanes WHERE execution_id = $1);

-- name: one_range
-- The driver cuts it up as it goes.
INSERT INTO lanes (execution_id, lane, remaining)
SELECT id, 2147483647, total FROM executions WHERE id = $1;

-- name: lengths
SELECT lane, count(*) FROM records WHERE execution_id = $1 AND lane IS NOT NULL GROUP BY lane;

-- name: key_counts
SELECT lane, count(*)
FROM (SELECT DISTINCT lane, key FROM records WHERE execution_id = $1 AND lane IS NOT NULL) keys GROUP BY lane;

-- name: join
-- Each lane in $2 goes to the lane that $3 has at its number. No join, which statistics could make quadratic.
UPDATE records SET lane = ($3::integer[])[lane + 1] WHERE execution_id = $1 AND lane = ANY($2::integer[]);

-- name: lanes_by_key
INSERT INTO lanes (execution_id, lane, remaining) SELECT $1, * FROM unnest($2::integer[], $3::integer[]);

-- name: any_lane_owned
SELECT EXISTS (SELECT FROM lanes WHERE execution_id = $1 AND owner_id IS NOT NULL);

-- name: take_free
-- The named lanes that have no owner, or all such with records ahead. Raising the turn voids an order
-- that is still on its way to a node.
UPDATE lanes SET turn = turn + 1
WHERE execution_id = $1 AND owner_id IS NULL
  AND CASE WHEN $3::integer[] IS NULL THEN remaining > 0 ELSE lane = ANY($3) END
  AND EXISTS (SELECT FROM executions WHERE id = $1 AND owner_id = $2 FOR SHARE)
RETURNING lane, turn, cursor, remaining;

-- name: others
-- The unfinished lanes that take_free did not get, though some may have been released since.
SELECT lane, coalesce((SELECT name FROM owners WHERE id = owner_id), '')
FROM lanes
WHERE execution_id = $1 AND (remaining > 0 OR owner_id IS NOT NULL) AND lane <> ALL($2::integer[]);

-- name: cut
-- Cuts lanes from the front of a free range. Each ends after so many records as $5 says, and the last after $6.
WITH whole AS (
    SELECT cursor, NOT EXISTS (SELECT FROM seqs_after($1, cursor + remaining, 1) AS seq WHERE seq <= lane) AS is_dense
    FROM lanes
    WHERE execution_id = $1 AND lane = $3 AND turn = $4 AND owner_id IS NULL
      AND EXISTS (SELECT FROM executions WHERE id = $1 AND owner_id = $2 FOR SHARE)
    FOR UPDATE
), ends AS (
    SELECT cursor + position AS seq, position FROM whole, unnest($5::integer[]) AS position WHERE is_dense
    UNION ALL
    SELECT seq, position FROM (
        SELECT seq, row_number() OVER () AS position
        FROM whole, seqs_after($1, cursor, CASE WHEN is_dense THEN 0 ELSE $6::integer END) AS seq
    ) ahead
    WHERE position = ANY($5)
), pieces AS (
    INSERT INTO lanes (execution_id, lane, cursor, remaining, turn)
    SELECT $1, seq, coalesce(lag(seq) OVER in_order, (SELECT cursor FROM whole)),
           position - coalesce(lag(position) OVER in_order, 0), $4 + 1
    FROM ends WINDOW in_order AS (ORDER BY seq)
    RETURNING lane, turn, cursor, remaining
), rest AS (
    UPDATE lanes SET cursor = (SELECT max(seq) FROM ends), remaining = remaining - $6, turn = turn + 1
    WHERE execution_id = $1 AND lane = $3 AND EXISTS (SELECT FROM whole)
    RETURNING lane, turn, cursor, remaining
)
SELECT * FROM pieces UNION ALL SELECT * FROM rest;

-- name: free_waiting
-- The seqs that the walk must go back for: waiting records whose key is no longer in doubt, and
-- doubts that are due for a recheck. One pass in order of key, so that no plan can compare each with all.
WITH open AS MATERIALIZED (
    SELECT ctid AS place, seq, state, recheck,
           key IS NOT NULL AND bool_or(state = 'in_doubt') OVER (PARTITION BY key COLLATE "C") AS is_blocked
    FROM outcomes WHERE execution_id = $1 AND state = ANY($2::outcome_state[] || '{in_doubt}')
), freed AS (
    DELETE FROM outcomes WHERE ctid = ANY(ARRAY(SELECT place FROM open WHERE state = ANY($2) AND NOT is_blocked))
    RETURNING seq
)
SELECT array_agg(seq) FROM (
    SELECT seq FROM freed
    UNION ALL
    SELECT seq FROM open WHERE state = 'in_doubt' AND recheck
) again;

-- name: rewind_by_key
WITH back AS (
    SELECT (SELECT lane FROM records r WHERE r.execution_id = $1 AND r.seq = wanted.seq) AS lane,
           min(wanted.seq) - 1 AS cursor
    FROM unnest($2::integer[]) AS wanted (seq)
    GROUP BY 1
)
UPDATE lanes l
SET cursor = back.cursor, turn = turn + 1,
    remaining = (SELECT count(*) FROM (
        SELECT FROM records r
        WHERE r.execution_id = $1 AND (r.lane, r.seq) > (l.lane, back.cursor) AND r.lane <= l.lane
        ORDER BY r.lane, r.seq) ahead)
FROM back
WHERE l.execution_id = $1 AND l.lane = back.lane AND l.cursor > back.cursor;

-- name: rewind_ranges
-- A seq belongs to the first range that ends at or after it.
WITH back AS (
    SELECT (SELECT lane FROM lanes WHERE execution_id = $1 AND lane >= seq ORDER BY lane LIMIT 1) AS lane,
           min(seq) - 1 AS cursor
    FROM unnest($2::integer[]) AS seq
    GROUP BY 1
)
UPDATE lanes l
SET cursor = back.cursor, turn = turn + 1,
    remaining = (SELECT count(*) FROM records r
                 WHERE r.execution_id = $1 AND r.seq > back.cursor AND r.seq <= l.lane)
FROM back
WHERE l.execution_id = $1 AND l.lane = back.lane AND l.cursor > back.cursor;
