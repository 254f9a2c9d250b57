-- Fingerprints tell a record again in another file. They are hashes, and so they outlive a purge.
-- A `basis` stands for a job and for what was hashed: its `id_field`, or a set of columns.
--
-- An id finds its records thus: its hash names one of 4,096 buckets, and the rows of that basis and
-- bucket, one for each acceptance at most, hold the seqs. `ledger.ids.find_id` does that.
-- They are packed since a row and an index entry for each record would cost more than its COPY.
CREATE TABLE fingerprints (
    basis bigint NOT NULL,
    acceptance_id bigint NOT NULL,
    bucket smallint NOT NULL,
    -- 8 bytes for each record.
    hashes bytea NOT NULL,
    -- 8 bytes for each hash: a check value, and the record's seq, which is the same in every round.
    details bytea NOT NULL,
    PRIMARY KEY (basis, bucket, acceptance_id)
) WITH (toast_tuple_target = 8160);
ALTER TABLE fingerprints ALTER hashes SET STORAGE EXTERNAL, ALTER details SET STORAGE EXTERNAL;

-- Which fingerprints are there. An acceptance from before the job had its `id_field`, or from an earlier
-- release, has none until job-mgmt first needs them.
CREATE TABLE fingerprint_sets (
    acceptance_id bigint NOT NULL REFERENCES acceptances,
    basis bigint NOT NULL,
    of_ids boolean NOT NULL,
    -- Of ids: check values of their first and last parts, or NULL where there are many. See repeats/hashing.py.
    stems bigint[],
    endings bigint[],
    -- Of ids: their fields. 0.2.0 did not note them.
    fields text[],
    -- Of content: short hashes of the cells of a few records, as MessagePack.
    sample bytea,
    PRIMARY KEY (acceptance_id, basis)
);

-- A record that a later acceptance of its job has superseded. It is never sent again, unless the
-- correction is withdrawn: see `withdraw_corrections`.
CREATE TABLE corrections (
    acceptance_id bigint NOT NULL,
    seq integer NOT NULL,
    -- The later acceptance's number, and the record's seq there.
    corrected_in integer NOT NULL,
    corrected_by integer NOT NULL,
    PRIMARY KEY (acceptance_id, seq)
);

-- Only 0.2.0 writes and reads this. `correction_tallies` has taken its place.
CREATE TABLE corrected_tallies (
    execution_id bigint NOT NULL,
    error_code text NOT NULL,
    records bigint NOT NULL,
    amount numeric NOT NULL,
    PRIMARY KEY (execution_id, error_code)
);

-- The acceptances that were compared with those before them, which those of 0.1.0 were not.
CREATE TABLE comparisons (
    acceptance_id bigint PRIMARY KEY REFERENCES acceptances,
    -- The records of the file that were left out as taken, and the earlier records that it superseded.
    skipped integer NOT NULL,
    corrects integer NOT NULL,
    -- The id by which they were compared, if that is one field and holds for ever.
    id_field text,
    -- The acceptances that it left rows to, or has corrected.
    continues bigint[] NOT NULL DEFAULT '{}',
    -- The date that gives its period. For a file of corrections, it is that of their originals.
    counts_for date,
    -- The rows that were left out though they differ from their records, and the places of the first.
    changed_after_sending integer,
    changed_rows json
);
CREATE INDEX comparisons_by_continued ON comparisons USING gin (continues) WHERE continues <> '{}';

-- What 0.2.0 reads of a purged acceptance. `purged_unapplied` has taken its place.
CREATE TABLE purged_unsent (
    acceptance_id bigint PRIMARY KEY REFERENCES acceptances,
    seqs integer[] NOT NULL
);

-- The records that 0.2.0 lets a later file send. Returned ones are not among them: it does not know that state.
CREATE FUNCTION unsent_seqs(of_acceptance bigint) RETURNS SETOF integer LANGUAGE sql STABLE AS $$
    SELECT unnest(seqs) FROM purged_unsent WHERE acceptance_id = of_acceptance
    UNION ALL
    SELECT o.seq FROM executions e, LATERAL (
        SELECT seq FROM outcomes
        WHERE execution_id = e.id AND state <> 'succeeded' AND state IN ('failed', 'held') AND NOT moved
        OFFSET 0
    ) o
    WHERE e.acceptance_id = of_acceptance
    UNION ALL
    SELECT r.seq FROM executions e, LATERAL (
        SELECT seq FROM records r
        WHERE execution_id = e.id AND 'waiting' = coalesce(
            (SELECT state FROM outcomes WHERE execution_id = e.id AND seq = r.seq), 'waiting')
        OFFSET 0
    ) r
    WHERE e.acceptance_id = of_acceptance AND e.status = 'cancelled'
$$;

-- Refuses to move a corrected record into a next round: it and its correction would both be sent.
CREATE FUNCTION refuse_corrected() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    round bigint;
    corrected integer;
BEGIN
    FOR round IN SELECT DISTINCT execution_id FROM changed WHERE moved LOOP
        SELECT seq INTO corrected FROM corrections
        WHERE acceptance_id = (SELECT acceptance_id FROM executions WHERE id = round)
        INTERSECT
        SELECT seq FROM changed WHERE execution_id = round AND moved AND erased IS NULL;
        IF FOUND THEN
            RAISE integrity_constraint_violation USING MESSAGE = format(
                'record %s of execution %s has been corrected in a later acceptance', corrected, round);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER corrected_stay AFTER UPDATE ON outcomes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_corrected();
