-- name: state
-- Only the latest run of each upstream matters.
SELECT upstream.target, latest.id AS run_id, since,
       CASE
           WHEN latest.id IS NULL THEN 'never_ran'
           WHEN latest.status <> 'succeeded' THEN latest.status
           WHEN EXISTS (
               SELECT FROM trigger_firings f WHERE f.target = t.target AND f.upstream_run_id = latest.id
           ) THEN 'used'
           WHEN latest.started_at <= since THEN 'stale'
           ELSE 'ready'
       END AS state
FROM triggers t
CROSS JOIN LATERAL (
    SELECT greatest(t.made_at, max(ended_at)) AS since FROM runs WHERE target = $1 AND status = 'succeeded'
) threshold
CROSS JOIN LATERAL json_array_elements_text(t.spec -> 'after') WITH ORDINALITY AS upstream (target, position)
LEFT JOIN LATERAL (
    SELECT id, status, started_at FROM runs WHERE target = upstream.target ORDER BY id DESC LIMIT 1
) latest ON true
WHERE t.target = $1
ORDER BY upstream.position;

-- name: depending_on
SELECT target FROM triggers WHERE (spec -> 'after')::jsonb ? $1 ORDER BY position;

-- name: use_up
INSERT INTO trigger_firings (target, upstream_run_id, run_id) SELECT $1, unnest($2::bigint[]), $3;
