"""The run of a center-cut job, judged by the receiving service's ledger."""

from tests.harness.receiver import numbered, reply
from tests.harness.waiting import until
from tests.runs.flows import statuses

AUTOMATIC = {"error_handling": "automatic", "total_rounds": 3}


def refuse_once(receiver, *numbers):
    left = set(numbers)

    def behave(call):
        if call.n in left:
            left.remove(call.n)
            return reply(422, "NOT_YET")
        return None

    receiver.behave = behave


def test_joins_pass_once_and_only_after_the_last_round(system, flows, receiver):
    refuse_once(receiver, 2, 4)
    job = system.define(receiver.url, **AUTOMATIC, reprocess_wait_minutes=0.01)
    system.register(job, numbered(5))
    one, other = flows.steps("one other")
    inner_join, outer_join = (flows.batch(name, kind="http", url=receiver.url) for name in ("inner", "outer"))
    nested = [{"split": [[f"job:{job}"], [other]]}, {"run": inner_join, "params": "n=inner"}]
    run = flows.run(flows.chain("c", {"split": [[one], nested]}, {"run": outer_join, "params": "n=outer"}))
    assert run["status"] == "succeeded"
    assert (sorted(receiver.numbers()[:5]), receiver.numbers()[5:]) == ([1, 2, 3, 4, 5], ["inner", "outer"])
    assert system.execution(run["steps"][1]["execution_id"])["round_no"] == 2
    assert len(flows.runs(f"job:{job}")) == 1


def test_it_needs_exactly_one_acceptance(system, flows, receiver):
    job = system.define(receiver.url)
    none = flows.run(f"job:{job}")
    assert (none["status"], none["reason"]) == ("failed", f"Job {job} has no waiting or running acceptance.")
    system.register(job, [{"n": 1}], processing_date="2026-03-30")
    system.register(job, [{"n": 2}], processing_date="2026-03-31")
    assert "several" in flows.run(f"job:{job}")["reason"]
    assert flows.run(flows.chain("c", f"job:{job}"), processing_date="2026-03-31")["status"] == "succeeded"
    assert receiver.numbers() == [2]
    assert flows.resume(none["id"])["status"] == "succeeded"
    assert receiver.numbers() == [2, 1]


def test_it_stays_bound_and_resumes_with_a_round_registered_by_hand(system, flows, receiver):
    refuse_once(receiver, 2)
    job = system.define(receiver.url, total_rounds=2)
    first_round = system.register(job, numbered(3))
    run = flows.run(flows.chain("c", f"job:{job}", flows.step("last")))
    assert "1 of the 3 records of acceptance 1 did not succeed" in run["reason"]
    system.register(job, [{"n": 99}])
    assert flows.resume(run["id"])["status"] == "failed"
    system.post(f"/executions/{first_round}/reregister", {})
    assert flows.resume(run["id"])["status"] == "succeeded"
    receiver.assert_each_once([1, 2, 3])


def test_a_completed_last_round_is_no_success_if_a_record_stayed_behind(system, flows, receiver):
    receiver.behave = lambda call: reply(422, f"E{call.n}") if len(receiver.calls) <= 2 else None
    job = system.define(receiver.url, **AUTOMATIC, reprocess_error_codes=["E1"])
    system.register(job, numbered(2))
    run = flows.run(f"job:{job}")
    assert system.execution(run["steps"][0]["execution_id"])["status"] == "processing_completed"
    assert run["status"] == "failed"


def test_allow_errors_and_allow_empty(system, flows, receiver):
    refuse_once(receiver, 1)
    failing, empty, last = system.define(receiver.url), system.define(receiver.url), flows.step("last")
    system.register(failing, numbered(2))
    steps = [
        {"run": f"job:{failing}", "allow_errors": True},
        {"run": f"job:{empty}", "allow_empty": True},
        last,
    ]
    assert statuses(flows.run(flows.chain("c", *steps))) == {
        "1": "succeeded",
        "2": "skipped",
        "3": "succeeded",
    }
    run = flows.run(flows.chain("c", {"run": f"job:{empty}", "allow_errors": True}, last))
    assert statuses(run) == {"1": "failed", "2": "pending"}


def test_a_stopped_execution_keeps_it_waiting(system, flows, receiver):
    job = system.define(receiver.url)
    execution = system.run(job, numbered(5), stop_after=2)
    run_id = flows.start(f"job:{job}")
    flows.wait_reason(run_id, "is stopped (trial)")
    assert len(receiver.calls) == 2
    system.resume(execution["id"])
    assert flows.wait(run_id)["status"] == "succeeded"


def test_it_waits_for_another_acceptance_of_its_job(system, flows, receiver):
    job = system.define(receiver.url)
    receiver.hold()
    system.register(job, [{"n": 1}], processing_date="2026-03-30")
    system.register(job, [{"n": 2}], processing_date="2026-03-31")
    system.start(job, acceptance_no=1)
    run_id = flows.start(f"job:{job}", processing_date="2026-03-31")
    flows.wait_reason(run_id, "already has execution")
    receiver.release()
    assert (flows.wait(run_id)["status"], receiver.numbers()) == ("succeeded", [1, 2])


def test_a_disabled_job_fails_it(system, flows, receiver):
    job = system.define(receiver.url, enabled=False)
    system.register(job, numbered(1))
    assert (flows.run(f"job:{job}")["reason"], receiver.calls) == (f"Job {job} is disabled.", [])


def test_cancel_cancels_the_acceptance_and_its_later_rounds(system, flows, receiver):
    refuse_once(receiver, 1)
    job = system.define(receiver.url, **AUTOMATIC, reprocess_wait_minutes=60)
    execution_id = system.register(job, numbered(2))
    run_id = flows.start(f"job:{job}")
    flows.wait_reason(run_id, "Round 2 is due")
    assert flows.cancel(run_id)["status"] == "cancelled"
    execution = system.execution(execution_id)
    assert (execution["status"], execution["next_round_at"]) == ("cancelled", None)


def test_a_time_out_stops_the_execution_and_resume_goes_on_with_it(system, flows, receiver):
    job = system.define(receiver.url, threads=1)
    execution_id = system.register(job, numbered(3))
    receiver.hold()
    run_id = flows.start(flows.chain("c", {"run": f"job:{job}", "timeout_s": 4}))
    until(lambda: system.execution(execution_id)["status"] in ("stopping", "stopped"))
    # Until the node has heard of the stop it goes on, so only the last record is sure to be left.
    receiver.delay = 0.5
    receiver.release()
    assert "timed out" in flows.wait(run_id)["reason"]
    assert system.execution(execution_id)["status"] == "stopped"
    receiver.delay = 0
    assert flows.resume(run_id)["status"] == "succeeded"
    receiver.assert_each_once([1, 2, 3])


def test_an_acceptance_started_by_a_call_counts_for_a_trigger_after_its_last_round(system, flows, receiver):
    refuse_once(receiver, 1)
    job, report = system.define(receiver.url, **AUTOMATIC), flows.step("report")
    flows.trigger(report, f"job:{job}")
    system.run(job, numbered(2))
    (run,) = flows.runs(f"job:{job}")
    flows.wait_reason(run["id"], "(round 2) waits to be started")
    assert (run["origin"], flows.runs(report)) == ("execution", [])
    system.start(job)
    assert flows.wait(run["id"])["status"] == "succeeded"
    assert len(flows.runs(report)) == len(flows.runs(f"job:{job}")) == 1


def test_a_round_by_hand_releases_the_trigger_that_a_failure_held_back(system, flows, receiver):
    refuse_once(receiver, 1)
    upstream, downstream = system.define(receiver.url, total_rounds=2), system.define(receiver.url)
    flows.trigger(f"job:{downstream}", f"job:{upstream}")
    system.register(downstream, [{"n": 3}])
    first_round = system.run(upstream, numbered(2))["id"]
    assert flows.wait(flows.runs(f"job:{upstream}")[0]["id"])["status"] == "failed"
    assert flows.runs(f"job:{downstream}") == []
    system.post(f"/executions/{first_round}/reregister", {})
    system.start(upstream)
    (fired,) = until(lambda: flows.runs(f"job:{downstream}"))
    assert (flows.wait(fired["id"])["status"], receiver.numbers()) == ("succeeded", [2, 1, 3])


def test_a_step_takes_all_waiting_acceptances_in_order_whatever_fails(system, receiver):
    receiver.behave = lambda call: reply(422) if call.n == 1 else None
    job = system.define(receiver.url, total_rounds=2)
    first, *_ = [system.register(job, [{"n": n}]) for n in range(1, 5)]
    system.put(f"/chains/{job}", {"steps": [{"run": f"job:{job}", "acceptances": "all"}]})
    preview = system.post("/runs?dry_run=true", {"target": f"chain:{job}"})
    run = system.get(f"/runs/{system.post('/runs', {'target': f'chain:{job}'})['id']}", wait=60)

    assert (
        [item["acceptance_no"] for item in preview["items"]]
        == [call.n for call in receiver.calls]
        == [1, 2, 3, 4]
    )
    assert [step["status"] for step in run["steps"]] == ["failed", "succeeded", "succeeded", "succeeded"]
    receiver.behave = lambda _: None
    system.post(f"/executions/{first}/reregister")
    system.post(f"/runs/{run['id']}/resume")
    assert system.get(f"/runs/{run['id']}", wait=60)["status"] == "succeeded"
    receiver.assert_each_once(range(1, 5))
