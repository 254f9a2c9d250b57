CREATE OR REPLACE FUNCTION this_origin() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' ', system_identifier, (SELECT oid FROM pg_database WHERE datname = current_database()),
                     (SELECT min(xmin::text) FROM birthmark), nullif(current_setting('neon.timeline_id', true), ''))
    FROM pg_control_system()
$$;

-- The upgrade itself must not look like a restore.
UPDATE lineage SET origin = concat_ws(' ', origin, nullif(current_setting('neon.timeline_id', true), ''));
