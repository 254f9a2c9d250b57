-- name: lineage
-- A name, then whoever made that token, and so on. A batch job's token is deleted with its launch, so its name
-- leads to the run: to whoever started it, resumed it for that attempt, or gave its chain the parameters.
WITH RECURSIVE lineage (name) AS (
    SELECT $1::text
    UNION
    SELECT behind.name FROM lineage, regexp_match(lineage.name, $2::text) launch, LATERAL (
        SELECT created_by FROM tokens WHERE tokens.name = lineage.name
        UNION ALL
        SELECT started_by FROM runs WHERE id = launch[1]::bigint
        UNION ALL
        SELECT resumed_by FROM earlier_attempts WHERE run_id = launch[1]::bigint AND attempt = launch[2]::integer - 1
        UNION ALL
        SELECT 'run ' || parent_id || ' (attempt 1)' FROM runs WHERE id = launch[1]::bigint
    ) behind (name)
    WHERE behind.name IS NOT NULL
)
SELECT name FROM lineage;

-- name: note_maker
INSERT INTO makers (acceptance_id, registered_by, people)
SELECT id, $3, $4 FROM acceptances WHERE job_id = $1 AND acceptance_no = $2;
