-- name: beat
-- The range of receipts has a lower end, so that those which an old snapshot keeps are passed over.
WITH seen AS (
    UPDATE witnesses SET seen_at = now(), has_seen_standby = has_seen_standby OR has_standby() WHERE id = $1
), pruned AS (
    DELETE FROM receipts WHERE witness = $1 AND number >= $5 AND number < $6
)
SELECT leave_receipt($1, $2, $3, $4);

-- name: sign_off
WITH gone AS (DELETE FROM witnesses WHERE id = $1), pruned AS (DELETE FROM receipts WHERE witness = $1)
SELECT leave_receipt($1, $2, $3, $4);

-- name: may_fail_over
SELECT has_standby() OR EXISTS (SELECT FROM witnesses WHERE has_seen_standby);

-- name: moment_if_listed
-- A new transaction id serves as the moment, since the clock may jump.
SELECT pg_current_xact_id()::xid::text FROM witnesses WHERE id = $1;

-- name: is_known
-- Every other living witness has committed since the moment $2, or one that all the others must know by now.
-- One with this process's name ($1) is itself, or dead.
SELECT coalesce(bool_and(has_committed) OR bool_or(has_committed AND is_old), true)
FROM (SELECT silence_counts($3) AS is_clock_steady) leases
CROSS JOIN LATERAL (
    SELECT age(xmin) < age($2::text::xid) AND NOT owes_testimony AS has_committed,
           is_clock_steady AND NOT is_recent(joined_at, $3) AS is_old
    FROM witnesses WHERE name <> $1 AND (is_recent(seen_at, $3) OR NOT is_clock_steady)
) others;

-- name: testify
SELECT testify($1, $2, $3, $4, $5);

-- name: note_lineage_if_new
SELECT note_lineage() WHERE NOT EXISTS (SELECT FROM lineage);

-- name: declare_restored
WITH declared AS (
    UPDATE lineage SET restores = restores || $1::text WHERE $1 <> ALL(restores) RETURNING true
)
SELECT question_database('was restored', format('CENTERCUT_RESTORED is %s', $1::text)) FROM declared;
