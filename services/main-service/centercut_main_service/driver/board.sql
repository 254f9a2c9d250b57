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
-- Cuts $6 lanes of $5 records each from the front of a free range.
WITH whole AS (
    SELECT cursor FROM lanes
    WHERE execution_id = $1 AND lane = $3 AND turn = $4 AND owner_id IS NULL
      AND EXISTS (SELECT FROM executions WHERE id = $1 AND owner_id = $2 FOR SHARE)
    FOR UPDATE
), ends AS (
    SELECT seq FROM (
        SELECT seq, row_number() OVER () AS position
        FROM whole, seqs_after($1, whole.cursor, $5::integer * $6::integer) AS seq
    ) ahead
    WHERE position % $5 = 0
), pieces AS (
    INSERT INTO lanes (execution_id, lane, cursor, remaining, turn)
    SELECT $1, seq, coalesce(lag(seq) OVER (ORDER BY seq), (SELECT cursor FROM whole)), $5, $4 + 1 FROM ends
    RETURNING lane, turn, cursor, remaining
), rest AS (
    UPDATE lanes SET cursor = (SELECT max(seq) FROM ends), remaining = remaining - $5 * $6, turn = turn + 1
    WHERE execution_id = $1 AND lane = $3 AND EXISTS (SELECT FROM whole)
    RETURNING lane, turn, cursor, remaining
)
SELECT * FROM pieces UNION ALL SELECT * FROM rest;
