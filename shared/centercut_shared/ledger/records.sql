-- name: purge
-- The tallies stay, and so does who decided what. So does all that tells a record that comes again.
WITH unsent AS (
    INSERT INTO purged_unsent (acceptance_id, seqs) SELECT $1, ARRAY(SELECT unsent_seqs($1))
), unapplied AS (
    INSERT INTO purged_unapplied (acceptance_id, seq, execution_id, state, error_code, amount)
    SELECT $1, * FROM unapplied($1)
), records AS (
    DELETE FROM records WHERE execution_id = ANY($2::bigint[])
), outcomes AS (
    DELETE FROM outcomes WHERE execution_id = ANY($2::bigint[])
), notes AS (
    UPDATE outcome_notes SET note = NULL WHERE execution_id = ANY($2::bigint[]) AND note IS NOT NULL
), lanes AS (
    DELETE FROM lanes WHERE execution_id = ANY($2::bigint[])
), samples AS (
    DELETE FROM progress_samples WHERE execution_id = ANY($2::bigint[])
)
UPDATE acceptances SET purged_at = now() WHERE id = $1;
