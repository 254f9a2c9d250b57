-- name: open_set
-- Waits for another transaction that is making the same set.
INSERT INTO fingerprint_sets (acceptance_id, basis, of_ids, fields, lacks_erased)
SELECT $1, $2, $3, $4, erased_at IS NOT NULL FROM acceptances WHERE id = $1
ON CONFLICT DO NOTHING
RETURNING true;

-- name: describe_set
UPDATE fingerprint_sets SET stems = $3, endings = $4, sample = $5 WHERE acceptance_id = $1 AND basis = $2;

-- name: samples
SELECT acceptance_id, basis, sample FROM fingerprint_sets
WHERE acceptance_id = ANY($1::bigint[]) AND sample IS NOT NULL;

-- name: keep_from_purge
SELECT purged_at IS NULL FROM acceptances WHERE id = $1 FOR KEY SHARE;

-- name: rows
-- In the columns of an upload's rows.
SELECT 0, seq, 0, 0, amount, body FROM records WHERE execution_id = $1 ORDER BY seq

-- name: job
SELECT spec FROM jobs WHERE id = $1;

-- name: hashes
-- OFFSET 0 keeps it a look-up for each bucket, whatever the statistics say.
SELECT found.* FROM unnest($2::smallint[]) AS wanted (bucket), LATERAL (
    SELECT bucket, acceptance_id, hashes FROM fingerprints
    WHERE basis = $1 AND bucket = wanted.bucket AND acceptance_id >= $3 AND acceptance_id + 0 = ANY($4::bigint[])
    OFFSET 0
) found;

-- name: details
SELECT found.* FROM unnest($2::smallint[], $3::bigint[]) AS wanted (bucket, acceptance_id), LATERAL (
    SELECT bucket, acceptance_id, details FROM fingerprints
    WHERE basis = $1 AND bucket = wanted.bucket AND acceptance_id = wanted.acceptance_id
    OFFSET 0
) found;

-- name: lock_uploads
SELECT pg_advisory_xact_lock(hashtext('centercut uploads'), hashtext($1));

-- name: compared
INSERT INTO comparisons (
    acceptance_id, skipped, corrects, id_field, continues, counts_for, changed_after_sending, changed_rows)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8);
