-- name: end_missing
DELETE FROM attention_items i
WHERE kind = 'no_file' AND acknowledged_by IS NULL AND (
    substr(key, length('no_file/') + 1) = ANY($1::text[])
    OR NOT EXISTS (SELECT FROM deadlines d WHERE d.job_id = i.job_id AND d.set_at <= i.since));

-- name: take_passed
-- Passes over a deadline that is being changed.
SELECT d.job_id, d.next_at, d.spec AS deadline, calendar_of(d.job_id) AS calendar,
       (j.spec ->> 'enabled')::boolean AS is_enabled
FROM deadlines d JOIN jobs j ON j.id = d.job_id
WHERE d.next_at <= $1
LIMIT 100
FOR UPDATE OF d SKIP LOCKED;

-- name: files_around
-- A file that came before the last deadline ($2), and is dated before it too, cannot be meant for this one.
SELECT a.processing_date, a.registered_at AS came_at, d.spec AS deadline, d.set_at AS deadline_set_at,
       calendar_of(job_id) AS calendar, a.cancelled_at IS NOT NULL AS is_cancelled, is_correction(a.id)
FROM acceptances a JOIN deadlines d USING (job_id)
WHERE job_id = $1
  AND greatest(a.registered_at, a.processing_date) > $2::timestamptz - interval '2 days'
ORDER BY a.acceptance_no DESC;

-- name: set_next
UPDATE deadlines SET next_at = $2 WHERE job_id = $1;
