"""Unclear replies stop a run early. One rule then settles them all, and none of their records is resent."""

import pytest
import yaml
from aiohttp import web

from centercut import Client
from tests.harness.receiver import numbered

DECLINED = {"status": 200, "field": "/Status", "equals": "FAILED", "is": "failed"}


@pytest.fixture
def client(system):
    return Client(system.url, system.token)


def declining_every_other(call):
    return web.json_response({"pad": "x" * 5000, "Status": "FAILED" if call.n % 2 else "OK", "id": call.n})


@pytest.mark.parametrize("idempotent", [False, True])
def test_twenty_stop_the_run_and_the_rule_that_it_shows_settles_them(system, receiver, client, idempotent):
    receiver.behave = declining_every_other
    job = system.define(receiver.url, {"idempotent": idempotent, "capture": {"id": "/id"}}, threads=4)
    stopped = system.run(job, numbered(200))

    assert (stopped["cause"], stopped["reason_code"]) == ("misconfigured", "unclear_replies")
    assert 20 <= stopped["counts"]["in_doubt"] <= 28
    (kind,) = client.unclear_replies(stopped["id"])
    assert (kind.records, kind.rule_to_add.to_document()) == (stopped["counts"]["in_doubt"], DECLINED)
    assert "{status: 200, field: /Status, equals: FAILED, is: failed}" in stopped["reason"]

    system.redefine(f"/online-services/{job}", replies=[DECLINED])
    assert client.unclear_replies(stopped["id"]) == []
    ended = system.resume(stopped["id"])
    assert (ended["counts"]["failed"], ended["counts"]["succeeded"]) == (100, 100)
    assert {line["error_code"] for line in system.export(ended["id"], state="failed")} == {"FAILED"}
    receiver.assert_each_once(range(1, 201))


def test_a_resume_is_offered_once_there_is_a_rule_and_its_failure_holds_the_key(system, receiver):
    receiver.behave = lambda call: web.json_response({"errors": ["no"]}) if call.n == 1 else None
    by_key = {"division": "sequential", "sequence_key": "key", "total_rounds": 2}
    job = system.define(receiver.url, **by_key)
    stopped = system.run(job, numbered(2, keys=1))

    def offered():
        return [remedy["action"] for remedy in system.execution(stopped["id"])["remedies"]]

    assert (stopped["cause"], "resume" in offered()) == ("in_doubt", False)
    rule = yaml.safe_load("{" + stopped["reason"].partition("{")[2].partition("}")[0] + "}")
    system.redefine(f"/online-services/{job}", replies=[rule])
    assert "resume" in offered()
    system.resume(stopped["id"])
    assert [line["state"] for line in system.export(stopped["id"])] == ["failed", "held"]


def test_what_was_not_stored_of_a_reply_keeps_its_record_in_doubt(system, receiver):
    bodies = {1: "<status>FAILED</status>".encode("utf-16"), 2: b"status=FAILED&pad=" + b"x" * 70_000}
    receiver.behave = lambda call: web.Response(body=bodies.get(call.n, b'{"status": "FAILED"}'))
    job = system.define(receiver.url)
    execution_id = system.run(job, numbered(3))["id"]

    rules = [{"field": "/status", "equals": "FAILED", "is": "failed"}]
    system.redefine(f"/online-services/{job}", replies=[{"header": "X-Booked", "is": "succeeded"}, *rules])
    assert system.resume(execution_id)["counts"]["in_doubt"] == 3
    system.redefine(f"/online-services/{job}", replies=rules)
    system.resume(execution_id)
    assert [line["state"] for line in system.export(execution_id)] == ["in_doubt", "in_doubt", "failed"]
    assert len(receiver.calls) == 3


def test_rules_can_be_tried_on_a_pasted_or_a_stored_reply(system, receiver, client):
    receiver.behave = declining_every_other
    job = system.define(receiver.url, {"capture": {"id": "/id"}})
    stored = {"execution_id": system.run(job, numbered(1))["id"], "seq": 1}
    follow_up = {"url": "http://localhost/{n}", "replies": [{"header": "X-Back", "is": "returned"}]}
    draft = {"url": receiver.url, "replies": [DECLINED], "follow_up": follow_up}

    now = client.judge_reply(job, **stored)
    assert (now.state, now.captured, now.rule_to_add.to_document()) == ("in_doubt", {"id": 1}, DECLINED)
    (look,) = system.get("/audit", target=f"executions/{stored['execution_id']}", action="read")["items"]
    assert look["after"] == {"seq": 1}
    then = client.judge_reply(draft, **stored)
    assert (then.state, then.error_code, then.rule) == ("failed", "FAILED", DECLINED)
    assert client.judge_reply(job, reply={"status": 202}).state == "accepted"
    assert client.judge_reply(draft, reply={"headers": {"X-Back": "1"}}, follow_up=True).state == "returned"
    for wrong in ({}, stored | {"seq": 2}, stored | {"reply": {}}, {"reply": {}, "follow_up": True}):
        system.post("/probes/reply", {"online_service": job, **wrong}, expect=422)
