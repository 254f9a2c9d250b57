ALTER TABLE tokens ADD COLUMN lv2 text[];

-- A department is a value of `lv2`. Each call with a limited token begins by looking up its targets.
CREATE INDEX jobs_by_department ON jobs ((spec ->> 'lv2'));
CREATE INDEX batch_jobs_by_department ON batch_jobs ((spec ->> 'lv2'));
CREATE INDEX chains_by_department ON chains ((spec ->> 'lv2'));

-- Whether a caller with these targets and departments may see a run. Both are null if it has no limit.
-- A chain's run from before the chain joined the department may have steps of any other.
CREATE FUNCTION is_own_run(run runs, targets text[], lv2 text[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT targets IS NULL
        OR run.target = ANY(targets) AND (run.plan IS NULL OR run.plan ->> 'lv2' = ANY(lv2))
$$;

-- The same for an attention item, with the run that it is about, if any.
CREATE FUNCTION is_own_item(item attention_items, run runs, targets text[], lv2 text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT targets IS NULL
        OR CASE WHEN item.kind = 'schedule_missed' THEN split_part(item.key, '/', 4) = ANY(targets)
                WHEN item.run_id IS NULL THEN 'job:' || item.job_id = ANY(targets)
                ELSE is_own_run(run, targets, lv2) END
$$;
