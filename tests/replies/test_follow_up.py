"""Accepted records are asked about until the service gives their results, and are never sent again."""

import asyncio

import pytest
from aiohttp import web
from pydantic import ValidationError

from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import late_answers
from centercut_shared.ledger.doubts import Finding
from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from centercut_shared.replies.content import Reply
from tests.harness.receiver import APPLY_AND_CUT, CUT, numbered, reply
from tests.harness.waiting import until
from tests.replies.calling import client_for
from tests.replies.provider import RESULTS, Provider, awaiting


@pytest.fixture
def provider(receiver):
    return Provider(receiver)


def fates(system, execution_id):
    return [(line["state"], line["error_code"]) for line in system.export(execution_id)]


def test_each_record_comes_to_its_real_end_and_only_then_does_the_next_round_begin(system, provider):
    ends = {2: "failed", 3: "returned"}
    provider.end_of = lambda n, call_no: "pending"
    rounds = {"total_rounds": 2, "error_handling": "automatic", "auto_execution": "all_day"}
    job = system.define(provider.receiver.url, provider.service(), **rounds)
    first = awaiting(system, system.register(job, numbered(500)))
    until(lambda: len(provider.asked) >= 1000)

    shown = system.execution(first)
    assert (shown["counts"]["accepted"], shown["ended_at"], shown["next_round_at"]) == (500, None, None)
    system.call("DELETE", f"/jobs/{job}/acceptances/1/records", expect=409)

    provider.end_of = lambda n, call_no: ends.get(n, "paid") if call_no == 1 else "paid"
    assert system.wait(first)["status"] == "processing_error"
    assert fates(system, first)[:3] == [("succeeded", None), ("failed", "CLOSED"), ("returned", "returned")]
    until(lambda: system.get("/executions", job_id=job, status="processing_completed")["items"])
    assert sorted(provider.taken) == sorted([*range(1, 501), 2])
    assert not system.sql("SELECT FROM follow_ups WHERE job_id = $1", job)


def test_the_next_file_is_not_held_up_and_no_question_is_asked_while_it_is_sent(system, provider):
    provider.end_of = lambda *_: "pending"
    provider.receiver.delay = 0.01
    by_key = {"division": "sequential", "sequence_key": "key", "threads": 2}
    job = system.define(provider.receiver.url, provider.service(), **by_key)
    system.register(job, numbered(60, keys=4))
    first = awaiting(system, system.start(job))
    until(lambda: provider.asked)
    system.register(job, numbered(100, keys=4)[60:])
    second = awaiting(system, system.start(job))

    methods = "".join(call.method[0] for call in provider.receiver.calls)
    assert "P" * 40 in methods[60:]
    assert provider.receiver.most_in_flight <= 2
    provider.end_of = lambda *_: "paid"
    assert {system.wait(each)["status"] for each in (first, second)} == {"processing_completed"}


def awaiting_with_a_held_record(system, provider):
    """Record 1's doubt was resolved as failed, and holds record 3. Record 2 awaits its result."""
    provider.end_of = lambda *_: "pending"
    provider.receiver.behave = lambda call: (
        APPLY_AND_CUT if call.method == "POST" and call.n == 1 else provider.behave(call)
    )
    by_key = {"division": "sequential", "sequence_key": "key", "total_rounds": 2}
    job = system.define(provider.receiver.url, provider.service(), **by_key)
    execution_id = system.run(job, numbered(3, keys=2))["id"]
    system.post(f"/executions/{execution_id}/resolve", {"state": "failed", "records": [1]})
    system.post(f"/executions/{execution_id}/resume")
    assert system.execution(awaiting(system, execution_id))["counts"]["held"] == 1
    return job, execution_id


def test_held_records_keep_the_next_file_back_while_their_round_awaits_results(system, provider):
    job, execution_id = awaiting_with_a_held_record(system, provider)
    system.register(job, numbered(5, keys=2)[4:])

    assert system.api.post("/executions", json={"job_id": job}).json().get("code") == "earlier_unfinished"
    system.post(f"/executions/{execution_id}/cancel")


def test_a_round_that_awaits_results_ends_though_a_late_answer_frees_its_held_records(system, provider):
    _, execution_id = awaiting_with_a_held_record(system, provider)

    async def answer_late():
        finding = Finding(execution_id, 1, "frozen", Verdict("succeeded", 200), "")
        settings = Settings(database_url=system.database_url, token="unused")
        async with Database(settings, size=1) as db, db.transaction() as transaction:
            await late_answers.settle_success(transaction, finding, None)

    asyncio.run(answer_late())
    assert fates(system, execution_id) == [("succeeded", None), ("accepted", None), ("failed", "NOT_SENT")]
    provider.end_of = lambda *_: "paid"
    assert system.wait(execution_id)["status"] == "processing_error"


def test_questions_keep_within_the_services_limits_beside_another_job(system, provider):
    provider.receiver.delay = 0.02
    job = system.define(provider.receiver.url, provider.service(max_in_flight=4, max_rate=100), threads=16)
    system.put(f"/jobs/{job}B", {"name": "other", "online_service": job, "threads": 16})
    system.register(job, numbered(80))
    system.register(f"{job}B", numbered(160)[80:])
    first = awaiting(system, system.start(job))
    until(lambda: provider.asked)
    second = system.start(f"{job}B")

    assert {system.wait(each)["status"] for each in (first, second)} == {"processing_completed"}
    assert provider.receiver.most_in_flight <= 4
    assert provider.receiver.busiest_second() <= 110


def test_a_refusal_or_an_error_decides_nothing_and_a_wrong_url_can_be_mended(system, provider):
    provider.interfere = lambda call: web.json_response({"status": "failed"}, status=404)
    job = system.define(provider.receiver.url, provider.service())
    system.register(job, numbered(5))
    execution_id = awaiting(system, system.start(job))
    until(lambda: "HTTP 404" in (system.execution(execution_id)["reason"] or ""))

    refusals = [reply(429, retry_after=0.2), CUT, reply(401)]
    provider.interfere = lambda call: refusals.pop() if refusals else None
    mended = provider.service({"url": provider.receiver.url + "/v2/{captured:id}"})
    system.redefine(f"/online-services/{job}", **mended)
    ended = system.wait(execution_id)
    assert (ended["status"], ended["reason"], len(provider.taken)) == ("processing_completed", None, 5)


def test_nothing_is_asked_before_it_is_due_and_a_webhook_ends_the_wait(system, provider):
    job = system.define(provider.receiver.url, provider.service({"every_s": 3600}))
    system.register(job, numbered(1))
    execution_id = awaiting(system, system.start(job))
    until(lambda: system.sql("SELECT FROM follow_ups WHERE job_id = $1 AND next_at > now()", job))
    system.post(f"/executions/{execution_id}/resolve", {"state": "succeeded", "where": {"captured:id": "1"}})

    assert (system.wait(execution_id)["status"], provider.asked) == ("processing_completed", [])


def test_results_that_are_overdue_are_listed_until_they_come(system, provider):
    provider.end_of = lambda n, _: "pending" if n == 2 else "paid"
    job = system.define(provider.receiver.url, provider.service({"within_s": 0.2}), amount_field="n")
    system.register(job, numbered(3))
    execution_id = awaiting(system, system.start(job))

    def listed():
        items = system.get("/attention", job_id=job)["items"]
        return [(item["kind"], item["records"], item["amount"]) for item in items]

    until(lambda: listed() == [("no_result", 1, "2")])
    provider.end_of = lambda *_: "failed"
    assert system.wait(execution_id)["status"] == "processing_error"
    assert listed() == [("failed_records", 1, "2")]


def test_without_follow_up_the_round_ends_at_once(system, provider):
    ended = system.run(system.define(provider.receiver.url), numbered(3))

    assert (ended["status"], ended["counts"]["accepted"]) == ("processing_completed", 3)


@pytest.mark.parametrize(("by", "third"), [("n", "in_doubt"), ("idempotency_key", "failed")])
def test_follow_up_settles_a_doubt_by_what_the_service_has(system, receiver, by, third):
    known = {}

    def behave(call):
        if call.method == "GET":
            n = known.get(call.request.query["by"])
            return web.json_response({"status": "failed" if n == 3 else "paid"}) if n else reply(404)
        if call.n != 2:
            known[str(call.n)] = known[call.headers["Idempotency-Key"]] = call.n
        return APPLY_AND_CUT if call.n in known.values() else CUT

    receiver.behave = behave
    rules = [*RESULTS, {"status": 404, "is": "failed"}]
    follow_up = {"url": f"{receiver.url}?by={{{by}}}", "every_s": 0.05, "replies": rules}
    job = system.define(receiver.url, {"follow_up": follow_up})
    execution_id = system.run(job, numbered(3))["id"]

    until(lambda: [state for state, _ in fates(system, execution_id)] == ["succeeded", "in_doubt", third])
    assert sum(call.method == "POST" for call in receiver.calls) == 3


async def test_a_question_by_post_has_neither_the_records_key_nor_its_body(receiver):
    follow_up = {"url": receiver.url, "method": "POST", "headers": {"action": "ask {n}"}, "replies": RESULTS}
    service = {"url": receiver.url, "headers": {"Action": "pay", "X-Tenant": "7"}, "capture": {"id": "/id"}}
    for body in (None, {"id": "{captured:id}"}):
        client = client_for(service | {"follow_up": follow_up | {"body": body}})
        await client.inquiries.about_accepted(1, '{"n": 5}', '{"id": 12}')

        call = receiver.calls[-1]
        assert call.body == (b'{"id":12}' if body else b"")
        assert (call.headers.getall("Action"), call.headers["X-Tenant"]) == (["ask 5"], "7")
        assert call.headers["Idempotency-Key"] != client.prepare(1, "{}").key


def test_a_rule_with_no_status_is_not_tried_on_an_error():
    follow_up = {"url": "http://localhost/{n}", "replies": [*RESULTS, {"is": "failed"}]}
    judge = client_for({"follow_up": follow_up}).judge

    assert judge.result(Reply(200, b'{"status": "failed"}')).state == "failed"
    assert judge.result(Reply(502, b'{"status": "failed"}')) is None
    assert judge.result(Reply(200, b"<html>Sign in</html>")) is None


@pytest.mark.parametrize(
    ("follow_up", "fault"),
    [
        ({"url": "http://localhost/all"}, "must name the record"),
        ({"url": "http://localhost/{captured:id}"}, "must name id"),
        ({"url": "http://localhost/{n}", "body": {"a": 1}}, "not sent with the method GET"),
    ],
)
def test_a_follow_up_that_could_not_work_is_refused(follow_up, fault):
    with pytest.raises(ValidationError, match=fault):
        client_for({"follow_up": follow_up | {"replies": RESULTS}})


def test_a_chain_step_and_the_subsequent_job_wait_for_the_results(system, provider):
    provider.end_of = lambda *_: "pending"
    job = system.define(provider.receiver.url, provider.service())
    system.put(f"/batch-jobs/after-{job}", {"kind": "http", "url": f"{system.url}/nowhere"})
    system.redefine(f"/jobs/{job}", subsequent={"when": "on_completed", "batch_job": f"after-{job}"})
    execution_id = system.register(job, numbered(2))
    run_id = system.post("/runs", {"target": f"job:{job}"})["id"]
    until(lambda: "awaits" in (system.get(f"/runs/{run_id}")["reason"] or ""))
    assert system.execution(execution_id)["subsequent_run_id"] is None

    provider.end_of = lambda *_: "paid"
    assert system.get(f"/runs/{run_id}", wait=60)["status"] == "succeeded"
    system.get(f"/runs/{system.execution(execution_id)['subsequent_run_id']}", wait=60)
