-- name: by_index
-- Statistics know nothing yet of a file that was just sent.
SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;

-- name: due_page
-- A record is asked about at the ages of 1, 3, 7, 15, 31 and 63 times `every_s` ($4), and then after each 64 more.
-- With its age in that unit, plus one, as x: the next time is the next power of two, or multiple of 64.
WITH page AS MATERIALIZED (
    SELECT seq, 1 + greatest(0, date_part('epoch', $5::timestamptz - at)) / $4::float8 AS was,
           1 + date_part('epoch', $6::timestamptz - at) / $4 AS x
    FROM outcomes
    -- The state is a range, so that only outcomes_unsuccessful gives the order.
    WHERE execution_id = $1 AND state <> 'succeeded' AND (state, seq) > ('accepted', $2) AND state <= 'accepted'
    ORDER BY state, seq LIMIT $3
)
SELECT coalesce(array_agg(seq) FILTER (WHERE x >= least(2 ^ floor(ln(was) / ln(2::float8) + 1), 64 * floor(was / 64 + 1))), '{}'),
       CASE WHEN count(*) = $3 THEN max(seq) END,
       $6 + make_interval(secs => $4 * min(
           least(2 ^ floor(ln(greatest(x, 1)) / ln(2::float8) + 1), 64 * floor(greatest(x, 1) / 64 + 1)) - x))
FROM page;

-- name: read
SELECT seq, is_accepted, captured, body FROM (
    SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS bytes_before
    FROM (
        SELECT given.seq, o.state IS NOT DISTINCT FROM 'accepted' AS is_accepted, o.captured::text,
               coalesce(r.body, '{}') AS body,
               coalesce(octet_length(r.body), 0) + coalesce(octet_length(o.captured::text), 0) AS size
        FROM unnest($2::integer[]) given (seq)
        LEFT JOIN LATERAL (SELECT state, captured FROM outcomes WHERE execution_id = $1 AND seq = given.seq LIMIT 1) o ON true
        LEFT JOIN LATERAL (SELECT body FROM records WHERE $3 AND execution_id = $1 AND seq = given.seq LIMIT 1) r ON true
    ) found
) counted
WHERE bytes_before < $4;
