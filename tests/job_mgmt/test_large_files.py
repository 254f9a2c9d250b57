"""A file that is parsed and hashed by workers is registered like a small one: all or nothing, and once."""

import json

from tests.job_mgmt.files import JSONL, UNUSED_URL, assert_nothing_stored, upload

ROWS = [{"n": str(n), "memo": "x" * 10_000} for n in range(300)]
BODIES = "SELECT body FROM records WHERE execution_id = $1 ORDER BY seq"


def as_jsonl(records):
    return "\n".join(map(json.dumps, records)).encode()


def stored_records(system):
    return system.sql("SELECT count(*) FROM records")[0][0]


def test_each_record_is_stored_once_and_known_again(system):
    job, records = system.define(UNUSED_URL), ROWS[:100] + [row | {"late": "field"} for row in ROWS[100:]]
    first = upload(system, job, as_jsonl(records), JSONL)
    assert [json.loads(row["body"]) for row in system.sql(BODIES, first["execution_id"])] == records

    before = stored_records(system)
    for copy, shared in ([*records[:-1], {"n": "new", "memo": ""}], 299), (records[-3:], 3):
        assert upload(system, job, as_jsonl(copy), JSONL, expect=409)["errors"][0]["shared"] == shared
    assert stored_records(system) == before


def test_a_fault_that_is_found_after_the_records_have_entered_leaves_nothing(system):
    job, before = system.define(UNUSED_URL, id_field="n"), stored_records(system)
    problem = upload(system, job, as_jsonl([*ROWS, ROWS[0]]), JSONL, expect=422)
    assert (problem["code"], problem["errors"][0]["line"]) == ("unreadable_file", 301)
    assert stored_records(system) == before
    assert_nothing_stored(system, job)


def test_a_refusal_keeps_the_fingerprints_that_earlier_files_lacked(system):
    job = system.define(UNUSED_URL)
    first = upload(system, job, as_jsonl(ROWS[-1:]), JSONL)
    system.redefine(f"/jobs/{job}", id_field="n")
    upload(system, job, as_jsonl(ROWS), JSONL, expect=409)
    kept = "SELECT FROM fingerprint_sets JOIN executions e USING (acceptance_id) WHERE e.id = $1 AND of_ids"
    assert system.sql(kept, first["execution_id"])
