-- Whether all of a file's records supersede earlier ones, so that it brings nothing new.
CREATE FUNCTION is_correction(acceptance bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM comparisons c JOIN executions e ON e.acceptance_id = c.acceptance_id AND e.round_no = 1
        WHERE c.acceptance_id = acceptance AND c.corrects >= e.total)
$$;
