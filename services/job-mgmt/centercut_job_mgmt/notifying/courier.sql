-- name: take_due
-- Claims each notifier that has messages. The column `turn` numbers the claims, and `is_held` says that one is open.
UPDATE deliveries d
SET turn = turn + 1, is_held = true, next_at = now() + make_interval(secs => $1),
    in_burst = CASE WHEN sent_at > now() - make_interval(secs => $2) THEN in_burst ELSE 0 END
WHERE notifier IN (
    SELECT notifier FROM deliveries due
    WHERE next_at <= now() AND EXISTS (SELECT FROM notifications WHERE notifier = due.notifier)
    FOR UPDATE SKIP LOCKED)
RETURNING d.notifier, d.turn AS number, d.failures, d.in_burst,
    (SELECT spec ->> 'url' FROM notifiers WHERE name = d.notifier) AS url;

-- name: renew
UPDATE deliveries SET next_at = now() + make_interval(secs => $3) WHERE notifier = $1 AND turn = $2 AND is_held;

-- name: drop_oldest
DELETE FROM notifications
WHERE notifier = $1 AND id <= (SELECT id FROM notifications WHERE notifier = $1 ORDER BY id DESC OFFSET $2 LIMIT 1);

-- name: waiting
SELECT id, item FROM notifications WHERE notifier = $1 ORDER BY id LIMIT $2;

-- name: strike_off
WITH sent AS (DELETE FROM notifications WHERE id = ANY($2::bigint[]))
UPDATE deliveries SET in_burst = in_burst + cardinality($2), sent_at = now() WHERE notifier = $1;

-- name: release
UPDATE deliveries SET is_held = false, failures = $3, next_at = now() + make_interval(secs => $4)
WHERE notifier = $1 AND turn = $2;
