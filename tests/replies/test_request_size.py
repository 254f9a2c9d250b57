"""A template that repeats a large field makes no huge request, in a dry run or on a node."""

import json
import tracemalloc

import pytest

from centercut_shared.requests.template import MAX_BYTES, UnfitRecord
from tests.job_mgmt.files import JSONL, upload
from tests.replies.calling import client_for

LARGE = "x" * 1_000_000


@pytest.mark.parametrize(
    "service",
    [
        {"body": ["{v}"] * 400},
        {"body": "{v}" * 400, "body_format": "text"},
        {"url": "http://localhost/?" + "{v}" * 400},
        {"headers": {f"X-{n}": "{v}" * 10 for n in range(10)}},
    ],
    ids=["json", "text", "url", "headers together"],
)
def test_it_is_refused_before_the_memory_is_spent(service):
    client, record = client_for(service), json.dumps({"v": LARGE})
    tracemalloc.start()
    try:
        with pytest.raises(UnfitRecord) as unfit:
            client.prepare(1, record)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert unfit.value.code == "REQUEST_TOO_LARGE"
    assert peak < 3 * MAX_BYTES


def test_the_largest_record_fits_in_the_longest_encoding():
    record = json.dumps({"v": "\N{BANKNOTE WITH EURO SIGN}" * 2**20}, ensure_ascii=False)
    assert len(client_for({"body_format": "form"}).prepare(1, record).body) > 12_000_000


def test_a_dry_run_foretells_it_and_the_record_then_fails_unsent(system, receiver):
    job = system.define(receiver.url, {"body": {"n": "{n}", "copies": ["{v}"] * 40}})
    records = [{"n": 1, "v": LARGE}, {"n": 2, "v": "small"}]
    preview = upload(system, job, "\n".join(map(json.dumps, records)), JSONL, expect=200, dry_run=True)
    too_large, small = preview["first_requests"]
    assert (too_large["fault"].partition(":")[0], too_large["body"]) == ("REQUEST_TOO_LARGE", None)
    assert small["fault"] is None

    lines = system.export(system.run(job, records)["id"])
    assert [line["error_code"] for line in lines] == ["REQUEST_TOO_LARGE", None]
    assert [call.record["n"] for call in receiver.calls] == [2]


def test_a_dry_run_shows_fewer_requests_when_they_are_large(system, receiver):
    job = system.define(receiver.url, {"body": ["{v}"] * 100})
    content = "\n".join(json.dumps({"n": n, "v": LARGE[:100_000]}) for n in range(10))
    preview = upload(system, job, content, JSONL, expect=200, dry_run=True)
    assert (len(preview["first_records"]), len(preview["first_requests"])) == (10, 2)
