-- name: track_schedule
INSERT INTO schedule_progress (schedule) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: restart_schedules
-- Has a schedule ($1), or those of a calendar ($2), work out their next time anew. A change makes no past time due,
-- but a time that an enabled one ($3) owes already stays due.
UPDATE schedule_progress p
SET done_until = CASE WHEN $3 AND look_at <= clock_timestamp() THEN done_until
                      ELSE greatest(done_until, clock_timestamp()) END,
    look_at = clock_timestamp()
FROM schedules s
WHERE s.name = p.schedule AND (s.name = $1 OR s.spec ->> 'calendar' = $2);

-- name: lv2_of
SELECT spec ->> 'lv2' FROM targets WHERE kind = $1 AND name = $2;
