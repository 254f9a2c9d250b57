-- name: lock_schema
-- Locks all of the named tables and views, or none. It never waits for one while it holds another, so it
-- cannot deadlock with running work; and no wait holds up the calls that queue behind it for long.
DO $$
DECLARE
    relations regclass[] := ARRAY(
        SELECT to_regclass(name) FROM unnest('{{{names}}}'::text[]) name WHERE to_regclass(name) IS NOT NULL);
    relation regclass;
    contended regclass := 'alembic_version';
    give_up_at timestamptz;
BEGIN
    -- This lock holds up nothing but autovacuum, which gives way to it after a second.
    SET LOCAL lock_timeout = '5s';
    FOREACH relation IN ARRAY relations LOOP
        EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', relation);
    END LOOP;

    SET LOCAL lock_timeout = '250ms';
    give_up_at := clock_timestamp() + interval '250ms';
    LOOP
        BEGIN
            EXECUTE format('LOCK %s', contended);
            FOREACH relation IN ARRAY relations LOOP
                contended := relation;
                EXECUTE format('LOCK %s NOWAIT', relation);
            END LOOP;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            IF clock_timestamp() > give_up_at THEN
                RAISE lock_not_available USING MESSAGE = format('%s is in use', contended);
            END IF;
        END;
    END LOOP;
END $$;

-- name: too_old
-- The living processes whose own schema is older than $1. Schema 0001 has no such column.
SELECT string_agg(name, ', ' ORDER BY name) FROM owners
WHERE coalesce((to_jsonb(owners) ->> 'schema_revision')::integer, 1) < $1
  AND beat_at > now() - make_interval(secs => $2);

-- name: stamp
-- Every release looks for the schema's number under this name.
CREATE TABLE IF NOT EXISTS alembic_version (version_num varchar(32) CONSTRAINT alembic_version_pkc PRIMARY KEY);
DELETE FROM alembic_version;
INSERT INTO alembic_version VALUES ('{revision}');

-- name: is_stamped
-- Not `to_regclass`, whose cache may not have heard of a table that was made while this waited for a lock.
SELECT true FROM pg_tables WHERE tablename = 'alembic_version' AND schemaname = ANY(current_schemas(false));
