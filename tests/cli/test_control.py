"""Starting, waiting and steering, and the exit codes that a scheduler acts on."""

import json
from collections import Counter

import pytest

from tests.harness.receiver import APPLY_AND_CUT, numbered, reply
from tests.harness.waiting import until

AUTOMATIC = {"error_handling": "automatic", "total_rounds": 3, "reprocess_wait_minutes": 0.01}


def refuse(receiver, times_by_n):
    """Record n is refused that many times, with the code E<n>."""
    seen = Counter()

    def behave(call):
        seen[call.n] += 1
        return reply(422, f"E{call.n}") if seen[call.n] <= times_by_n.get(call.n, 0) else None

    receiver.behave = behave


@pytest.mark.parametrize(
    ("fields", "code", "applied"),
    [
        (AUTOMATIC, 0, [1, 2, 3]),
        # The last round is clean, but record 3 stays failed.
        (AUTOMATIC | {"reprocess_error_codes": ["E2"]}, 3, [1, 2]),
        ({"total_rounds": 3}, 3, [1]),
    ],
)
def test_start_waits_through_automatic_rounds(cli, system, receiver, fields, code, applied):
    refuse(receiver, {2: 2, 3: 1})
    job = system.define(receiver.url, **fields)
    system.register(job, numbered(3))
    answer = json.loads(cli("start", job, "--wait", "--json", expect=code).stdout)
    assert answer["acceptance"]["counts"]["succeeded"] == len(applied)
    receiver.assert_each_once(applied)


def test_wait_follows_rounds_that_automatic_execution_starts(cli, system, receiver):
    refuse(receiver, {2: 2})
    job = system.define(receiver.url, **AUTOMATIC, auto_execution="all_day")
    number = system.register(job, numbered(3))
    until(lambda: receiver.calls)
    cli("wait", number)
    receiver.assert_each_once([1, 2, 3])


def test_a_trial_then_resume_then_a_round_by_hand(cli, system, receiver):
    refuse(receiver, {8: 1, 9: 1})
    job = system.define(receiver.url, total_rounds=3)
    number = system.register(job, numbered(10))
    for _ in range(2):
        cli("start", job, "--stop-after", 2, "--wait", "--idempotency-key", job, expect=4)
    assert len(receiver.calls) == 2
    assert "E9" in cli("resume", number, "--wait", expect=3).stdout
    cli("reregister", number, "--error-code", "E8", "--wait", expect=3)
    assert "registered" in cli("reregister", number, "--records", "9-9").stdout
    cli("start", job, "--round", 3, "--wait")
    receiver.assert_each_once(range(1, 11))


def test_a_round_is_made_and_started_under_the_key_that_start_used(cli, system, receiver):
    refuse(receiver, {2: 2})
    job = system.define(receiver.url, total_rounds=3)
    number = system.register(job, numbered(3))
    key = ("--wait", "--idempotency-key", job)
    cli("start", job, *key, expect=3)
    for _ in range(2):
        cli("reregister", number, *key, expect=3)
    assert sorted(call.n for call in receiver.calls) == [1, 2, 2, 3]


def test_a_round_that_cannot_be_started_is_not_made(cli, system, receiver):
    refuse(receiver, {2: 1})
    job = system.define(receiver.url, total_rounds=3)
    number = system.run(job, numbered(3))["id"]
    command = ("reregister", number, "--wait", "--idempotency-key", job, "--json")
    system.redefine(f"/jobs/{job}", enabled=False)
    assert json.loads(cli(*command, expect=1).stdout)["code"] == "job_disabled"
    assert [each["id"] for each in system.get("/executions", job_id=job)["items"]] == [number]
    system.redefine(f"/jobs/{job}", enabled=True)
    cli(*command)
    receiver.assert_each_once([1, 2, 3])


def test_resolve(cli, system, receiver):
    answers = {1: APPLY_AND_CUT, 2: reply(500), 3: reply(502)}
    receiver.behave = lambda call: answers.pop(call.n, None)
    job = system.define(receiver.url)
    number = system.register(job, numbered(4))
    cli("start", job, "--wait", expect=4)
    assert "Give one of" in cli("resolve", number, "--state", "pending", expect=1).stderr
    assert "neither a seq" in cli("resolve", number, "--state", "pending", "--records", "", expect=1).stderr
    cli("resolve", number, "--state", "succeeded", "--records", 1, "--note", "on the statement")
    cli("resolve", number, "--state", "failed", "--error-code", "HTTP_502")
    cli("resolve", number, "--state", "pending", "--all")
    cli("resume", number, "--wait", expect=3)
    receiver.assert_each_once([1, 2, 4])
    assert system.export(number)[0]["notes"][0]["note"] == "on the statement"


def test_tune_stop_and_cancel(cli, system, receiver):
    job = system.define(receiver.url, threads=1, max_rate=1, assignment="manual", node_threads={"node-0": 1})
    number = system.register(job, numbered(1000), processing_date="1999-12-31")
    cli("start", job)
    tuned = json.loads(
        cli("tune", number, "--node", "node-0=2", "--node", "node-1=1", "--rate", 2.5, "--json").stdout
    )
    assert tuned["max_rate"] == 2.5
    until(lambda: system.execution(number)["threads"] == {"node-0": 2, "node-1": 1})
    assert f"Execution {number} " in cli("stop-all", "--date", "1999-12-31").stdout
    cli("wait", number, expect=4)
    assert f"Execution {number} " in cli("resume-all", "--date", "1999-12-31").stdout
    assert "stopped (requested)" in cli("stop", number, "--wait").stdout
    assert json.loads(cli("tune", number, "--rate", "none", "--json").stdout)["max_rate"] is None
    cli("cancel", number)
    cli("wait", number, expect=6)


def test_a_missing_manual_node_is_exit_code_5(cli, system, receiver):
    job = system.define(receiver.url, threads=1, assignment="manual", node_threads={"absent": 1})
    system.register(job, numbered(1))
    assert "absent" in cli("start", job, "--wait", expect=5).stdout


def test_waiting_rides_out_a_restart_and_nodes_are_steered(cli, shell, new_system, receiver):
    system = new_system(nodes=1, env={"CENTERCUT_LEASE_S": "4"})
    env = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}
    job = system.define(receiver.url)
    system.register(job, numbered(50))
    assert "drained" in cli("nodes", "drain", "node-0", env=env).stdout
    waiting = shell.start("start", job, "--wait", env=env).wait_for_text("running")
    system.control.terminate()
    waiting.wait_for_text("Trying again")
    system.control.start().wait_ready()
    assert receiver.calls == []
    cli("nodes", "restore", "node-0", env=env)
    waiting.finish()
    receiver.assert_each_once(range(1, 51))

    assert "is alive" in cli("nodes", "forget", "node-0", env=env, expect=1).stderr
    system.nodes[0].terminate()
    assert "unavailable" in cli("nodes", env=env).stdout
    cli("nodes", "forget", "node-0", env=env)
    assert json.loads(cli("nodes", "--json", env=env).stdout) == {"items": []}
