"""The next steps that the server offers are accepted, and none of them can send a record twice."""

import pytest

from tests.approval.desk import Desk, debits
from tests.harness.receiver import APPLY_AND_CUT, numbered, reply

BY_KEY = {"division": "sequential", "sequence_key": "key"}


def actions(holder):
    return [remedy["action"] for remedy in holder["remedies"]]


def follow(system, holder, action):
    (remedy,) = (remedy for remedy in holder["remedies"] if remedy["action"] == action)
    return system.call(remedy["method"], remedy["path"], remedy["body"])


def item_of(system, job):
    (item,) = system.get("/attention", job_id=job)["items"]
    return item


def test_remedies_alone_take_a_file_through_a_trial_and_its_failures(system, receiver):
    receiver.behave = lambda call: reply(422, "BUSY") if len(receiver.calls) == 3 else None
    job = system.define(receiver.url, threads=1, total_rounds=2)
    trial = system.run(job, numbered(5), stop_after=2)
    assert (trial["reason_code"], actions(trial)) == ("trial", ["resume", "cancel"])
    assert item_of(system, job)["remedies"] == trial["remedies"]
    assert system.get("/executions", job_id=job)["items"] == [trial]

    ended = system.wait(follow(system, trial, "resume")["id"])
    assert actions(ended) == actions(item_of(system, job)) == ["reregister"]
    second = follow(system, ended, "reregister")
    assert actions(system.execution(ended["id"])) == []
    assert actions(system.wait(follow(system, second, "start")["id"])) == []
    assert sorted(call.n for call in receiver.calls) == [1, 2, 3, 3, 4, 5]


def test_a_doubt_is_only_ever_looked_up(system, receiver):
    receiver.behave = lambda call: APPLY_AND_CUT if call.n == 1 else None
    stopped = system.run(system.define(receiver.url), numbered(2))
    (remedy,) = stopped["remedies"]
    assert (stopped["reason_code"], remedy["needs"]) == ("in_doubt", ["statement", "match"])

    statement = {"content": "n\n1\n2\n", "headers": {"Content-Type": "text/csv"}}
    system.post(f"{remedy['path']}&match=n", **statement)
    ended = system.wait(follow(system, system.execution(stopped["id"]), "resume")["id"])
    assert (ended["status"], len(receiver.calls)) == ("processing_completed", 2)


@pytest.mark.parametrize(
    ("service", "job", "answer"),
    [
        ({}, {"total_rounds": 1}, (422, "NO")),
        (
            {},
            {"total_rounds": 2, "error_handling": "automatic", "reprocess_error_codes": ["OTHER"], **BY_KEY},
            (422, "NO"),
        ),
    ],
    ids=["no round left", "its key has gone on"],
)
def test_failures_that_cannot_safely_go_again_have_no_remedy(system, receiver, service, job, answer):
    receiver.behave = lambda call: reply(*answer) if call.n == 1 else reply(200, "paid")
    ended = system.run(system.define(receiver.url, service, **job), numbered(2, keys=1))
    assert (ended["counts"]["failed"], actions(ended)) == (1, [])


def test_a_refusal_offers_what_clears_its_way(system, receiver):
    job = system.define(receiver.url, **BY_KEY)
    first = system.register(job, numbered(2, keys=1))
    second = system.register(job, [{"n": 3, "key": "k0"}])
    assert actions(system.execution(second)) == ["cancel"]

    refusal = system.post("/executions", {"job_id": job, "acceptance_no": 2}, expect=409)
    assert refusal["code"] == "earlier_unfinished"
    assert system.wait(follow(system, refusal, "start")["id"])["id"] == first
    system.wait(follow(system, system.execution(second), "start")["id"])
    assert [call.n for call in receiver.calls] == [1, 2, 3]


def test_a_file_that_awaits_approval_offers_that_and_no_start(system, receiver):
    desk = Desk(system, receiver)
    execution_id = desk.register(debits(1))
    refusal = system.post("/executions", {"job_id": desk.job}, expect=409)
    assert (refusal["code"], actions(refusal)) == ("awaiting_approval", ["approve", "cancel"])
    assert refusal["remedies"][0]["path"] == f"{desk.path()}/approve"
    desk.approve()
    assert actions(system.execution(execution_id)) == ["start", "cancel"]


@pytest.mark.parametrize(
    ("method", "path", "code"),
    [
        ("GET", "/nowhere", "not_found"),
        ("PUT", "/executions", "method_not_allowed"),
        ("POST", "/executions", "invalid"),
    ],
)
def test_the_frameworks_own_refusals_have_codes(system, method, path, code):
    assert system.request(method, path).json()["code"] == code
