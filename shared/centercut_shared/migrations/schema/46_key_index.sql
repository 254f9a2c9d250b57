-- Finds the records of a key, in the first round of a sequential acceptance. It is packed, and filled a part
-- at a time, since an index entry for each record would slow the COPY and lock `records` in an upgrade.
CREATE TABLE key_index (
    execution_id bigint NOT NULL,
    -- One for each million of seqs. That bounds a row, and the memory that it takes to fill them.
    part integer NOT NULL,
    bucket integer NOT NULL,
    -- For each record, its key's hash in the upper half and its seq in the lower.
    entries bigint[] NOT NULL,
    PRIMARY KEY (execution_id, part, bucket)
);

-- About 128 records to a bucket. Those of a whole part do not depend on how many follow.
CREATE FUNCTION key_bucket(key_hash integer, part integer, last_seq integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (key_hash & 2147483647) % (least(last_seq - (part << 20), 1048575) / 128 + 1)
$$;
