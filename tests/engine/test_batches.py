"""Many records in one call, judged by the receiver's own books."""

import json
from collections import Counter

import pytest
from aiohttp import web

from tests.harness.receiver import CUT, numbered, reply
from tests.job_mgmt.files import JSONL, upload

BATCH = {"size": 10, "body": {"all": "{items}"}, "results": "/results", "status": "/status"}
BY_KEY = {"division": "sequential", "sequence_key": "key"}


class Books:
    """`status_of` decides on each item, unless `whole` answers the call first."""

    def __init__(self, receiver):
        self.url, self.calls, self.booked = receiver.url, receiver.calls, []
        self.status_of, self.whole = lambda item: 201, lambda call: None
        receiver.behave = lambda call: answer if (answer := self.whole(call)) is not None else self.book(call)

    def book(self, call):
        statuses = [(item, self.status_of(item)) for item in call.record["all"]]
        self.booked += [item["n"] for item, status in statuses if status == 201]
        return web.json_response(
            {"results": [{"status": status, "n": item["n"]} for item, status in statuses]}
        )

    @property
    def batches(self):
        return [[item["n"] for item in call.record["all"]] for call in self.calls]


@pytest.fixture
def books(receiver):
    return Books(receiver)


def states(system, execution):
    return [line["state"] for line in system.export(execution["id"])]


def test_calls_are_full_and_each_record_has_its_own_result(system, books):
    books.status_of = lambda item: 422 if item["n"] % 7 == 0 else 201
    execution = system.run(system.define(books.url, {"batch": BATCH, "capture": {"n": "/n"}}), numbered(295))
    lines = system.export(execution["id"])

    assert Counter(map(len, books.batches)) == {10: 29, 5: 1}
    assert [line["seq"] for line in lines if line["state"] == "succeeded"] == sorted(books.booked)
    assert execution["counts"]["failed"] == 42
    assert all(line["captured"] == {"n": line["seq"]} for line in lines)


def test_a_call_holds_one_record_of_a_key_and_a_failure_holds_back_the_rest(system, books):
    books.status_of = lambda item: 422 if item["n"] == 41 else 201
    records = [{"n": n, "key": f"k{(n - 1) // 4}"} for n in range(1, 161)]
    execution = system.run(system.define(books.url, {"batch": BATCH}, total_rounds=2, **BY_KEY), records)

    assert states(system, execution) == ["succeeded"] * 40 + ["failed"] + ["held"] * 3 + ["succeeded"] * 116
    assert all(len({(n - 1) // 4 for n in batch}) == len(batch) for batch in books.batches)
    assert sorted(books.booked, key=lambda n: (n - 1) // 4) == sorted(books.booked)
    assert len(books.calls) <= 17


def test_items_that_the_service_is_too_busy_for_go_again_and_no_others(system, books):
    tries = Counter()

    def status_of(item):
        tries[item["n"]] += 1
        return 429 if item["n"] % 9 == 0 and tries[item["n"]] == 1 else 201

    books.status_of = status_of
    job = system.define(books.url, {"batch": BATCH}, threads=2, **BY_KEY)
    execution = system.run(job, [{"n": n, "key": n % 20} for n in range(1, 41)])

    assert (execution["counts"]["succeeded"], sorted(books.booked)) == (40, list(range(1, 41)))
    assert all(books.booked.index(n) < books.booked.index(n + 20) for n in range(1, 21))


@pytest.mark.parametrize("all_or_nothing", [False, True])
def test_a_refused_call_is_in_doubt_or_is_halved_down_to_the_records_at_fault(system, books, all_or_nothing):
    books.whole = lambda call: reply(400, "BAD") if {13, 14} & {i["n"] for i in call.record["all"]} else None
    job = system.define(books.url, {"batch": BATCH | {"all_or_nothing": all_or_nothing}}, threads=1)
    found = states(system, system.run(job, numbered(30)))

    halved = ["succeeded"] * 2 + ["failed"] * 2 + ["succeeded"] * 6
    assert found[10:20] == (halved if all_or_nothing else ["in_doubt"] * 10)
    assert [n for n, state in enumerate(found, 1) if state == "succeeded"] == books.booked
    assert found[:10] + found[20:] == ["succeeded"] * 20


def test_a_wrong_pointer_stops_the_run_after_three_calls(system, books):
    job = system.define(books.url, {"batch": BATCH | {"results": "/items"}}, threads=1)
    execution = system.run(job, numbered(100))

    assert (execution["cause"], execution["counts"]["in_doubt"]) == ("misconfigured", 30)
    assert "batch.results" in execution["reason"]


def test_a_body_keeps_within_max_bytes_and_a_trial_within_its_count(system, books):
    records = [{"n": n, "pad": "x" * (500 if n == 2 else 30)} for n in range(1, 31)]
    job = system.define(books.url, {"batch": BATCH | {"max_bytes": 200}})
    execution = system.run(job, records, stop_after=13)

    assert max(len(call.body) for call in books.calls) in range(160, 201)
    assert sorted(books.booked) == [1, *range(3, 14)]
    assert (execution["counts"]["pending"], system.export(execution["id"])[1]["error_code"]) == (
        17,
        "REQUEST_TOO_LARGE",
    )


def test_a_resend_is_the_very_same_batch_under_the_same_key(system, books):
    books.whole = lambda call: CUT if len(books.calls) == 1 else None
    job = system.define(books.url, {"batch": BATCH, "idempotent": True}, threads=1)
    execution = system.run(job, numbered(15))

    first, again, other = [(call.headers["Idempotency-Key"], call.body) for call in books.calls]
    assert (first, execution["counts"]["succeeded"]) == (again, 15)
    assert other[0] != first[0]


@pytest.mark.parametrize("is_decided", [False, True])
def test_a_resume_resends_a_batch_only_if_none_of_its_records_was_decided(system, books, is_decided):
    books.whole = lambda call: CUT
    execution = system.run(system.define(books.url, {"batch": BATCH, "idempotent": True}), numbered(4))
    books.whole, before = lambda call: None, len(books.calls)
    if is_decided:
        system.post(f"/executions/{execution['id']}/resolve", {"state": "pending", "records": [3]})
    counts = system.resume(execution["id"])["counts"]

    expected = ([[3]], 3) if is_decided else ([[1, 2, 3, 4]], 0)
    assert (books.batches[before:], counts["in_doubt"]) == expected


def test_a_dry_run_shows_the_whole_first_call_without_its_secrets(system, books):
    batch = BATCH | {"size": 25, "body": {"token": "${CENTERCUT_SECRET_KEY}", "all": "{items}"}}
    job, lines = (
        system.define(books.url, {"batch": batch}, threads=1),
        "\n".join(map(json.dumps, numbered(60))),
    )
    preview = upload(system, job, lines, JSONL, expect=200, dry_run=True)
    system.run(job, numbered(60))

    [shown] = preview["first_requests"]
    assert (shown["records"], len(preview["first_records"])) == (25, 10)
    secret = system.env["CENTERCUT_SECRET_KEY"]
    assert shown["body"] == books.calls[0].body.decode().replace(secret, "${CENTERCUT_SECRET_KEY}")
    typed_in = {"url": books.url, "batch": batch | {"body": {"token": secret, "all": "{items}"}}}
    assert "credential" in system.put(f"/online-services/{job}", typed_in, expect=422)["detail"]
