ALTER TABLE fingerprint_sets ADD fields text[], ADD sample bytea;

ALTER TABLE comparisons
    ADD continues bigint[] NOT NULL DEFAULT '{}',
    ADD counts_for date,
    ADD changed_after_sending integer,
    ADD changed_rows json;

-- 0.2.0 compared a file with the ten before it, and did not note which of them it shared records with.
UPDATE comparisons c SET continues = ARRAY(
    SELECT earlier.id FROM acceptances own JOIN acceptances earlier USING (job_id)
    WHERE own.id = c.acceptance_id AND earlier.acceptance_no BETWEEN own.acceptance_no - 10 AND own.acceptance_no - 1)
WHERE skipped + corrects > 0;

CREATE INDEX comparisons_by_continued ON comparisons USING gin (continues) WHERE continues <> '{}';
