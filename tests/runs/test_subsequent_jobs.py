"""The batch job that follows a round."""

import re

import pytest

from tests.harness.receiver import numbered, reply

THREE_ROUNDS = {"total_rounds": 3, "error_handling": "automatic"}
ERROR, COMPLETED = "processing_error", "processing_completed"


def define(system, receiver, batch, when, **job):
    subsequent = {"when": when, "batch_job": batch.removeprefix("batch:"), "params": "a=1;b=x y;tnNo=mine"}
    return system.define(receiver.url, subsequent=subsequent, **job)


def received(flows, batch):
    """The arguments of each launch, as the script printed them."""
    outputs = (flows.wait(run["id"])["steps"][0]["output_tail"] for run in flows.runs(batch))
    return [dict(line.split("=", 1) for line in output.splitlines()) for output in outputs]


@pytest.fixture
def settle(flows):
    return flows.script("settle", 'printf "%s\\n" "$@"')


def test_it_gets_its_parameters_and_those_of_the_round(system, flows, receiver, settle):
    job = define(system, receiver, settle, "always")
    system.register(job, numbered(3), processing_date="2026-03-31")
    execution = system.wait(system.start(job))
    (params,) = received(flows, settle)
    assert re.fullmatch(r"20\d{12}", params.pop("genDate"))
    own = {"ccId": job, "pcsnDt": "20260331", "acptNo": "1", "tnNo": "1", "pcsnStat": COMPLETED}
    assert params == {"a": "1", "b": "x y", **own}
    assert flows.get(execution["subsequent_run_id"])["target"] == settle


@pytest.mark.parametrize(
    ("when", "refusals", "expected"),
    [
        ("always", 1, [("1", ERROR), ("2", COMPLETED)]),
        ("on_completed", 1, [("2", COMPLETED)]),
        ("on_error", 1, [("1", ERROR)]),
        ("on_error", 0, []),
        ("final", 0, [("1", COMPLETED)]),
        ("final", 1, [("2", COMPLETED)]),
        ("final", 9, [("3", ERROR)]),
    ],
)
def test_when_picks_the_rounds(system, flows, receiver, settle, when, refusals, expected):
    receiver.behave = lambda call: reply(422, "NO") if len(receiver.calls) <= refusals else None
    job = define(system, receiver, settle, when, **THREE_ROUNDS)
    system.register(job, numbered(1))
    flows.run(f"job:{job}")
    assert [(params["tnNo"], params["pcsnStat"]) for params in received(flows, settle)] == expected


def test_final_does_not_run_again_after_a_round_by_hand(system, flows, receiver, settle):
    receiver.behave = lambda call: reply(422, "NO") if len(receiver.calls) == 1 else None
    job = define(system, receiver, settle, "final", total_rounds=2)
    system.post(f"/executions/{system.run(job, numbered(1))['id']}/reregister", {})
    assert system.wait(system.start(job))["status"] == COMPLETED
    assert [params["tnNo"] for params in received(flows, settle)] == ["1"]


def test_a_stopped_or_cancelled_round_has_none(system, flows, receiver, settle):
    execution = system.run(define(system, receiver, settle, "always"), numbered(5), stop_after=2)
    assert execution["status"] == "stopped"
    assert system.post(f"/executions/{execution['id']}/cancel")["subsequent_run_id"] is None
    assert flows.runs(settle) == []
