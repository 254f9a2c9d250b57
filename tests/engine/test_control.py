"""Starting, stopping, resuming and cancelling; trials and error thresholds."""

import pytest

from centercut_shared.contracts.execution import Status
from centercut_shared.lifecycle.moves import TRANSITIONS
from tests.harness.receiver import CUT, numbered, reply
from tests.harness.waiting import until


def start_held(system, receiver, count=100, params=None, **job):
    """A running execution whose first calls are waiting at the receiver."""
    receiver.hold()
    before = receiver.in_flight
    job_id = system.define(receiver.url, threads=2, **job)
    system.register(job_id, numbered(count), **(params or {}))
    execution_id = system.start(job_id)
    until(lambda: receiver.in_flight == before + 2)
    return job_id, execution_id


def test_stop_lets_calls_finish_and_resume_sends_only_the_rest(system, receiver):
    receiver.delay = 0.02
    job, execution_id = start_held(system, receiver, 300)
    assert system.post(f"/executions/{execution_id}/stop")["status"] == "stopping"
    assert system.get(f"/executions/{execution_id}", wait=0.5)["status"] == "stopping"
    receiver.release()
    stopped = system.wait(execution_id)

    assert (stopped["status"], stopped["cause"]) == ("stopped", "requested")
    assert stopped["counts"]["succeeded"] == len(receiver.calls) == 300 - stopped["counts"]["pending"] < 300

    receiver.delay = 0
    system.redefine(f"/jobs/{job}", log_level="WARN")
    assert system.resume(execution_id)["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 301))
    assert receiver.calls[-1].headers["X-Log-Level"] == "WARN"


def test_start_needs_exactly_one_match_and_an_enabled_idle_job(system, receiver):
    job, execution_id = start_held(system, receiver)
    system.register(job, numbered(1), processing_date="2020-01-01", allow_duplicate=True)
    system.register(job, numbered(2), processing_date="2020-01-02", allow_duplicate=True)

    def refusal(**fields):
        return system.post("/executions", {"job_id": job, **fields}, expect=409)["detail"]

    assert "Several" in refusal()
    assert "no registered execution" in refusal(acceptance_no=1)
    assert "no registered execution" in refusal(acceptance_no=2, round_no=2)
    assert "running" in refusal(acceptance_no=2)
    receiver.release()
    system.wait(execution_id)
    system.redefine(f"/jobs/{job}", enabled=False)
    assert "disabled" in refusal(acceptance_no=2)
    assert len(receiver.calls) == 100

    system.redefine(f"/jobs/{job}", enabled=True)
    assert system.wait(system.start(job, processing_date="2020-01-02"))["acceptance_no"] == 3
    assert system.post("/executions", {"job_id": "NONE"}, expect=422)["errors"][0]["field"] == "job_id"
    assert system.post("/executions", {"job_id": job, "x": 1}, expect=422)["errors"][0]["field"] == "x"


def test_a_retried_start_gets_the_first_answer(system, receiver):
    job = system.define(receiver.url)
    system.register(job, numbered(3))
    key = {"Idempotency-Key": f"night-{job}"}
    first = system.post("/executions", {"job_id": job}, headers=key)
    system.wait(first["id"])
    system.register(job, [{"n": 4}])

    assert system.post("/executions", {"job_id": job}, headers=key, expect=202) == first
    system.post("/executions", {"job_id": job, "stop_after": 1}, headers=key, expect=422)
    assert len(receiver.calls) == 3


def test_executions_are_listed_by_page_and_filter(system, receiver):
    job = system.define(receiver.url)
    ids = [system.register(job, [{"n": n}], processing_date=f"2020-01-0{n}") for n in (1, 2, 3)]
    system.post(f"/executions/{ids[1]}/cancel")

    def listed(**params):
        page = system.get("/executions", job_id=job, **params)
        return [item["id"] for item in page["items"]], page["next"]

    assert listed(limit=2) == (ids[:2], str(ids[1]))
    assert listed(limit=2, cursor=ids[1]) == (ids[2:], None)
    assert listed(order="newest", cursor=ids[2]) == (ids[1::-1], None)
    assert listed(status="cancelled") == listed(processing_date="2020-01-02") == ([ids[1]], None)


@pytest.mark.parametrize("division", [{}, {"division": "sequential", "sequence_key": "key"}])
def test_a_trial_sends_exactly_its_count(system, receiver, division):
    job = system.define(receiver.url, **division)
    trial = system.run(job, numbered(500, keys=3), stop_after=10)
    assert (trial["status"], trial["cause"], len(receiver.calls)) == ("stopped", "trial", 10)
    assert division or sorted(receiver.numbers()) == list(range(1, 11))

    system.post(f"/executions/{trial['id']}/resume", {"stop_after": 111})
    assert system.wait(trial["id"])["counts"]["succeeded"] == len(receiver.calls) == 121
    assert system.resume(trial["id"])["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 501))


@pytest.mark.parametrize(
    ("job", "answer", "stops_at"),
    [
        ({"on_error": "stop"}, lambda: reply(400), [10, 20]),
        ({"on_error": "stop"}, lambda: CUT, [10, 20]),
        ({"max_errors": 2}, lambda: reply(400), [30, 60]),
        ({"max_error_percent": 1.5}, lambda: reply(400), [40, 80]),
    ],
)
def test_errors_stop_the_run_and_resume_counts_afresh(system, receiver, job, answer, stops_at):
    receiver.behave = lambda call: answer() if call.n % 10 == 0 else None
    execution = system.run(system.define(receiver.url, threads=1, **job), numbered(200))
    assert (execution["status"], execution["cause"], len(receiver.calls)) == ("stopped", "error", stops_at[0])

    assert system.resume(execution["id"])["cause"] == "error"
    assert [call.n for call in receiver.calls] == list(range(1, stops_at[1] + 1))


def test_resume_all_takes_only_what_stop_all_stopped(system, receiver):
    receiver.delay = 0.01
    of_the_day = {"processing_date": "2021-03-31"}
    _, by_hand = start_held(system, receiver, params=of_the_day)
    _, with_all = start_held(system, receiver, params=of_the_day)
    _, other_day = start_held(system, receiver)
    system.post(f"/executions/{by_hand}/stop")

    assert [item["id"] for item in system.post("/executions/stop-all", of_the_day)["items"]] == [with_all]
    receiver.release()
    statuses = [system.wait(execution_id)["status"] for execution_id in (by_hand, with_all, other_day)]
    assert statuses == ["stopped", "stopped", "processing_completed"]

    assert [item["id"] for item in system.post("/executions/resume-all")["items"]] == [with_all]
    assert system.wait(with_all)["status"] == "processing_completed"
    assert system.execution(by_hand)["status"] == "stopped"


def test_cancel_is_final_from_every_state(system, receiver):
    receiver.behave = lambda call: reply(400)
    again = {"total_rounds": 2, "error_handling": "automatic"}
    registered = system.register(system.define(receiver.url), numbered(3))
    stopped = system.run(system.define(receiver.url, **again), numbered(3), stop_after=1)["id"]
    awaiting_round = system.run(system.define(receiver.url, **again, reprocess_wait_minutes=5), numbered(3))[
        "id"
    ]
    nodeless_job = system.define(receiver.url, processing_service="none")
    system.register(nodeless_job, numbered(3))
    nodeless = system.start(nodeless_job)
    _, running = start_held(system, receiver, 5000, **again)

    for execution_id in (registered, stopped, awaiting_round, nodeless, running):
        system.post(f"/executions/{execution_id}/cancel")
    receiver.release()
    for execution_id in (registered, stopped, awaiting_round, nodeless, running):
        execution = system.wait(execution_id)
        assert (execution["status"], execution["next_round_at"]) == ("cancelled", None)
        assert execution["counts"]["in_doubt"] == 0
        for action in ("resume", "reregister", "stop", "cancel"):
            system.post(f"/executions/{execution_id}/{action}", expect=409)
        assert len(system.get("/executions", job_id=execution["job_id"])["items"]) == 1


def test_cancelling_a_round_gives_up_the_later_one(system, receiver):
    receiver.behave = lambda call: reply(400)
    first = system.run(system.define(receiver.url, total_rounds=2), numbered(3))
    second = system.post(f"/executions/{first['id']}/reregister")
    system.post(f"/executions/{first['id']}/cancel")

    assert system.execution(second["id"])["status"] == "cancelled"


def test_a_completed_execution_allows_no_further_move(system, receiver):
    execution = system.run(system.define(receiver.url, total_rounds=2), numbered(1))

    for action in ("stop", "resume", "cancel", "reregister"):
        system.post(f"/executions/{execution['id']}/{action}", expect=409)
    system.call("PATCH", f"/executions/{execution['id']}", {"threads": 1}, expect=409)
    assert {Status.PROCESSING_COMPLETED, Status.CANCELLED}.isdisjoint(start for start, _ in TRANSITIONS)
