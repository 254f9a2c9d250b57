-- name: group_in_memory
-- Statistics take a new file for one row, and would have it sorted on disk.
SET LOCAL enable_sort = off;
SET LOCAL work_mem = '32MB';

-- name: group_as_usual
SET LOCAL enable_sort TO DEFAULT;
SET LOCAL work_mem TO DEFAULT;

-- name: parts_to_index
SELECT part, last.seq
FROM (SELECT seq FROM records WHERE execution_id = $1 ORDER BY seq DESC LIMIT 1) last,
     generate_series(0, last.seq >> 20) part;

-- name: index
INSERT INTO key_index (execution_id, part, bucket, entries)
SELECT $1, $2::integer, key_bucket(hashtext(key), $2, $3), array_agg(hashtext(key)::bigint << 32 | seq)
FROM records WHERE execution_id = $1 AND seq BETWEEN $2 << 20 AND ($2 << 20) + 1048575 AND key IS NOT NULL
GROUP BY 3
ON CONFLICT DO NOTHING;

-- name: forget
WITH backlog AS (DELETE FROM captured_backlog WHERE execution_id = ANY($1::bigint[])),
     captured AS (DELETE FROM captured_index WHERE execution_id = ANY($1::bigint[]))
DELETE FROM key_index WHERE execution_id = ANY($1::bigint[]);

-- name: find
-- Two keys may have one hash, so the record has the last word.
SELECT given.id AS execution_id, found.seq
FROM unnest($2::bigint[], $3::integer[]) WITH ORDINALITY AS given (id, after_seq, position)
CROSS JOIN LATERAL (
    SELECT seq FROM (
        SELECT (entry & 4294967295)::integer AS seq
        FROM (SELECT seq FROM records WHERE execution_id = given.id ORDER BY seq DESC LIMIT 1) last,
             generate_series(given.after_seq >> 20, last.seq >> 20) AS each_part,
             unnest((SELECT entries FROM key_index
                     WHERE execution_id = given.id AND part = each_part
                       AND bucket = key_bucket(hashtext($1), each_part, last.seq))) AS entry
        WHERE entry >> 32 = hashtext($1) AND entry & 4294967295 > given.after_seq
        ORDER BY 1 OFFSET 0
    ) likely
    WHERE $1 = (SELECT key FROM records WHERE execution_id = given.id AND seq = likely.seq)
    ORDER BY seq LIMIT $4
) found
ORDER BY given.position, found.seq LIMIT $4;

-- name: rows_with_hash
SELECT acceptance_id, hashes, details FROM fingerprints
WHERE basis = $1 AND bucket = $2 AND position($3 IN hashes) > 0
ORDER BY acceptance_id;

-- name: unindexed
SELECT id FROM acceptances a
WHERE job_id = $1 AND purged_at IS NULL
  AND NOT EXISTS (SELECT FROM fingerprint_sets WHERE acceptance_id = a.id AND basis = $2)
ORDER BY id;

-- name: has_backlog
SELECT true FROM captured_backlog WHERE execution_id = $1 ORDER BY id LIMIT 1;

-- name: index_captured
-- A second caller waits for the rows that the first has taken, and so finds them indexed.
WITH taken AS (
    DELETE FROM captured_backlog WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM captured_backlog WHERE execution_id = $1 ORDER BY id LIMIT $2 FOR UPDATE))
    RETURNING seqs
), found AS (
    SELECT seq, (SELECT captured FROM outcomes WHERE execution_id = $1 AND seq = listed.seq)
    FROM (SELECT unnest(seqs) AS seq FROM taken) listed
    UNION ALL
    SELECT seq, captured FROM outcomes WHERE execution_id = $1 AND EXISTS (SELECT FROM taken WHERE seqs IS NULL)
), indexed AS (
    INSERT INTO captured_index (execution_id, hash, seq)
    SELECT $1, hashtextextended((pair).key || '=' || btrim(coalesce((pair).value, '')), 0), seq
    FROM (SELECT seq, json_each_text(replace(captured::text, '\u0000', '\u2400')::json) AS pair FROM found) pairs
    ON CONFLICT DO NOTHING
)
SELECT count(*) FROM taken;

-- name: find_captured
-- Two values may have one hash, and a value may have been replaced, so the outcome has the last word.
SELECT id AS execution_id, seq FROM unnest($1::bigint[]) AS id, LATERAL (
    SELECT seq FROM captured_index WHERE execution_id = id AND hash = hashtextextended($2::text || '=' || $3::text, 0)
    ORDER BY seq
) likely
WHERE $3 = (SELECT field_text(captured::text, $2) FROM outcomes WHERE execution_id = id AND seq = likely.seq)
ORDER BY id, seq;

-- name: with_backlog
SELECT given.id FROM unnest($1::bigint[]) AS given (id)
WHERE (SELECT true FROM captured_backlog WHERE execution_id = given.id ORDER BY id LIMIT 1);

-- name: scan
-- Parsing is the cost, and a body without escapes is spared it unless it holds the text $7.
-- The amount, field $6, is compared as a number.
SELECT coalesce(array_agg(seq ORDER BY seq), '{}') FROM records
WHERE execution_id = $1 AND seq > $2 AND seq <= $3
  AND CASE WHEN strpos(body, $7) > 0 OR strpos(body, chr(92)) > 0 THEN (
      SELECT bool_and(CASE WHEN name = $6 THEN number_text(field_text(body, name)) = number_text(value)
                           ELSE field_text(body, name) = value END)
      FROM unnest($4::text[], $5::text[]) AS wanted (name, value)
  ) END;
