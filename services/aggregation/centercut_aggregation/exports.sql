-- name: captured_names
SELECT DISTINCT name
FROM outcomes, json_object_keys(replace(captured::text, '\u0000', '\u2400')::json) AS name
WHERE execution_id = ANY($1::bigint[]) AND captured IS NOT NULL
ORDER BY name;
