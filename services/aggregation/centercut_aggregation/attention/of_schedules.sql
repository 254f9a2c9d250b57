-- name: end_made_up
-- The key ends in the target and the day.
DELETE FROM attention_items i
WHERE kind = 'schedule_missed' AND acknowledged_by IS NULL AND EXISTS (
    SELECT FROM runs r
    WHERE r.target = split_part(i.key, '/', 4) AND to_char(r.processing_date, 'YYYY-MM-DD') = split_part(i.key, '/', 5)
      AND r.origin = 'request' AND r.started_at > i.since);

-- name: take_missed
DELETE FROM missed_times WHERE (schedule, at) IN (SELECT schedule, at FROM missed_times ORDER BY at LIMIT 500) RETURNING *;
