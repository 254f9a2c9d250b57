-- name: standing
-- One statement, so that a purge is seen whole or not at all.
SELECT * FROM (
    SELECT string_agg(int4send(seq), '' ORDER BY seq) FILTER (WHERE state = ANY($2::text[])) AS unsent,
           string_agg(int4send(seq), '' ORDER BY seq) FILTER (WHERE state = 'cancelled') AS cancelled,
           string_agg(int4send(seq), '' ORDER BY seq) FILTER (WHERE state = 'skipped') AS skipped
    FROM unapplied($1)
) own, (
    SELECT string_agg(int4send(seq), '' ORDER BY seq) AS corrected,
           string_agg(int4send(corrected_in), '' ORDER BY seq) AS corrected_in,
           string_agg(int4send(corrected_by), '' ORDER BY seq) AS corrected_by
    FROM corrections WHERE acceptance_id = $1
) links;

-- name: lock
SELECT FROM acceptances WHERE id = $1 FOR NO KEY UPDATE;

-- name: any_taken
-- A correction that was withdrawn meanwhile has a link by now.
SELECT EXISTS (
    SELECT unnest($2::integer[])
    EXCEPT (
        SELECT seq FROM unapplied($1) WHERE state = ANY($3::text[])
        EXCEPT SELECT seq FROM corrections WHERE acceptance_id = $1));

-- name: supersede
-- A held record becomes a failed one, since it would keep its acceptance unfinished for ever.
WITH released AS (
    UPDATE outcomes SET state = 'failed', error_code = $6
    WHERE execution_id = ANY(ARRAY(SELECT id FROM executions WHERE acceptance_id = $1))
      AND state <> 'succeeded' AND state = ANY($5::outcome_state[]) AND NOT moved AND seq = ANY($2)
), marked AS (
    INSERT INTO attention_marks (acceptance_id) VALUES ($1)
)
INSERT INTO corrections (acceptance_id, seq, corrected_in, corrected_by)
SELECT $1, unnest($2::integer[]), $3, unnest($4::integer[]);

-- name: cancelled_acceptance
SELECT id FROM acceptances
WHERE id = (SELECT acceptance_id FROM executions WHERE id = $1) AND cancelled_at IS NOT NULL;

-- name: withdraw
SELECT withdraw_corrections($1);

-- name: hold_again
-- The originals that came back as NOT_SENT, behind a failure of their key that came back with them.
WITH originals AS MATERIALIZED (
    SELECT (SELECT o FROM outcomes o WHERE execution_id = own.execution_id AND seq = c.present_seq) AS outcome
    FROM corrected_records c, own_record(c.present_id, c.present_seq) own
    WHERE c.acceptance_id = $1 AND c.corrected_in IS NULL AND c.present_id = c.successor_id AND c.state = 'failed'
), behind AS (
    SELECT execution_id, seq FROM (
        SELECT execution_id, seq, error_code, holds,
               min(seq) FILTER (WHERE holds) OVER (PARTITION BY execution_id, key) AS holder
        FROM (SELECT (outcome).* FROM originals) o
    ) keyed
    WHERE seq > holder AND error_code = 'NOT_SENT' AND NOT holds
), held AS (
    UPDATE outcomes SET state = 'held', error_code = NULL
    WHERE ctid = ANY(ARRAY(SELECT (SELECT ctid FROM outcomes WHERE execution_id = b.execution_id AND seq = b.seq) FROM behind b))
    RETURNING execution_id
)
SELECT ARRAY(SELECT DISTINCT execution_id FROM held);
