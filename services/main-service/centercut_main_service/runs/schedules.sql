-- name: due
SELECT schedule FROM schedule_progress WHERE look_at <= now() ORDER BY look_at, schedule;

-- name: take
SELECT p.schedule AS name, p.done_until, clock_timestamp() AS now, s.spec, c.spec AS calendar,
       s.spec ->> 'lv2' IS NOT NULL AND NOT EXISTS (
           SELECT FROM targets WHERE kind || ':' || name = s.spec ->> 'target' AND spec ->> 'lv2' = s.spec ->> 'lv2'
       ) AS is_foreign,
       loss.noticed_at AS lost_at, loss.id IS NOT NULL AND loss.released_at IS NULL AS is_held
FROM schedule_progress p
JOIN schedules s ON s.name = p.schedule
LEFT JOIN calendars c ON c.name = s.spec ->> 'calendar'
LEFT JOIN latest_loss loss ON true
WHERE p.schedule = $1 AND p.look_at <= clock_timestamp();

-- name: lock
-- A change of the schedule or its calendar takes this lock too, so `take` then reads what it wrote.
SELECT FROM schedule_progress WHERE schedule = $1 FOR UPDATE;

-- name: miss
INSERT INTO missed_times (schedule, at, target, time_zone, why) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;

-- name: advance
UPDATE schedule_progress SET done_until = $2, look_at = $3 WHERE schedule = $1;
