"""Each kind is brought about, listed, delivered, and goes when its cause ends."""

from datetime import date, timedelta

import pytest

from tests.access.people import bearer, new_token
from tests.attention.office import MONEY, age, deadline_in, kinds, listed, payments
from tests.harness.receiver import APPLY_AND_CUT, reply
from tests.harness.waiting import until


def failing(*numbers):
    return lambda call: reply(422, "E1") if call.n in numbers else None


def days_ago(days):
    return str(date.today() - timedelta(days=days))


def skip_the_grace(system):
    system.sql("UPDATE attention_items SET announce_at = now() WHERE announce_at IS NOT NULL")


def test_a_stop_is_told_each_time_and_can_be_acknowledged(system, receiver, hook_of):
    job = system.define(receiver.url, **MONEY)
    hook = hook_of(system, jobs=[job])
    execution = system.run(job, payments(5), stop_after=2)["id"]
    item = hook.told("stopped", execution_id=execution)
    assert (item["records"], item["amount"], item["cause"]) == (3, "31.50", "trial")
    assert "3 records, for 31.50 EUR," in item["text"]
    assert item["link"] == f"{system.url}/admin/jobs/{job}/acceptances/1"

    operator = new_token(system, "operator")
    for _ in range(2):
        path = f"/attention/{item['id']}/acknowledge"
        system.post(path, {"note": "tomorrow"}, headers=bearer(operator["token"]))
    assert kinds(system, job) == []
    [entry] = system.get("/audit", action="acknowledge", actor=operator["name"])["items"]
    assert (entry["target"], entry["after"]["note"]) == (f"executions/{execution}", "tomorrow")

    system.post(f"/executions/{execution}/resume", {"stop_after": 1})
    hook.told("stopped", records=2)
    system.resume(execution)
    assert kinds(system, job) == []
    system.post(path, expect=404)


def test_doubts_cannot_be_acknowledged_and_outlast_a_cancel(system, receiver, hook_of):
    receiver.behave = lambda call: APPLY_AND_CUT if call.n == 2 else None
    job = system.define(receiver.url, **MONEY)
    hook = hook_of(system, jobs=[job])
    execution = system.run(job, payments(3))["id"]
    item = hook.told("in_doubt", records=1, amount="10.50")
    system.post(f"/attention/{item['id']}/acknowledge", {"note": "no"}, expect=409)
    system.post(f"/executions/{execution}/cancel")
    assert [one["id"] for one in listed(system, job_id=job)] == [item["id"]]
    system.post(f"/executions/{execution}/resolve", {"state": "succeeded", "all": True})
    assert kinds(system, job) == []


def test_failures_stay_at_any_age_and_a_round_that_nobody_starts_is_told(system, receiver, hook_of):
    receiver.behave = failing(1, 2)
    job = system.define(receiver.url, total_rounds=3, id_field="n", **MONEY)
    hook = hook_of(system, jobs=[job])
    first = system.run(job, payments(4))["id"]
    system.sql("UPDATE executions SET ended_at = ended_at - interval '400 days' WHERE id = $1", first)
    hook.told("failed_records", records=2, amount="21.00")

    second = system.post(f"/executions/{first}/reregister", {"records": [1]})["id"]
    assert kinds(system, job) == []
    age(system, job)
    hook.told("not_started", execution_id=second, records=1)
    receiver.behave = failing()
    system.wait(system.start(job))
    hook.told("failed_records", execution_id=second, records=1, amount="10.50")
    assert kinds(system, job) == ["failed_records"]

    system.run(job, payments(1, first=2))  # A correction.
    assert kinds(system, job) == []


def test_an_overdue_file_says_that_its_job_is_disabled(system, receiver, hook_of):
    job = system.define(receiver.url, enabled=False, auto_execution="all_day")
    hook = hook_of(system, jobs=[job])
    execution = system.register(job, payments(2), processing_date=days_ago(1))
    assert kinds(system, job) == ["not_started"]
    skip_the_grace(system)
    assert "The job is disabled." in hook.told("not_started", records=2, amount=None)["text"]
    system.redefine(f"/jobs/{job}", enabled=True)
    until(lambda: system.execution(execution)["status"] == "processing_completed")
    assert kinds(system, job) == []


def test_a_failed_run_is_told_once_for_its_chain(system, receiver, hook_of):
    receiver.behave = lambda call: reply(500)
    system.put("/batch-jobs/told", {"kind": "http", "url": receiver.url})
    system.put("/chains/told", {"steps": ["batch:told"]})
    hook = hook_of(system, kinds=["run_failed"])
    run = system.post("/runs", {"target": "chain:told"})["id"]
    assert "chain:told" in hook.told("run_failed", run_id=run)["text"]
    assert not any("batch:told" in item["text"] for item in listed(system, kind="run_failed"))
    receiver.behave = lambda call: None
    system.post(f"/runs/{run}/resume")
    assert system.get(f"/runs/{run}", wait=60)["status"] == "succeeded"
    assert run not in [item["run_id"] for item in listed(system, kind="run_failed")]


def test_only_a_run_that_began_after_a_failure_takes_its_place(system, receiver):
    def run():
        return system.post("/runs", {"target": "batch:twice"})["id"]

    def is_listed(run_id):
        system.get(f"/runs/{run_id}", wait=60)
        return run_id in [item["run_id"] for item in listed(system, kind="run_failed")]

    receiver.behave = lambda call: reply(500)
    receiver.hold()
    system.put("/batch-jobs/twice", {"kind": "http", "url": receiver.url})
    first, beside = run(), run()
    receiver.release()
    assert (is_listed(first), is_listed(beside)) == (True, True)
    later = run()
    assert (is_listed(later), is_listed(first), is_listed(beside)) == (True, False, False)


def test_a_run_that_waits_for_a_resume_is_told_and_so_is_one_queued_behind_it(system, receiver, hook_of):
    receiver.behave = lambda call: reply(401)
    job = system.define(receiver.url)
    system.put(f"/chains/waits{job}", {"steps": [f"job:{job}"]})
    hook = hook_of(system, jobs=[job])
    execution = system.register(job, payments(2))
    run = system.post("/runs", {"target": f"chain:waits{job}"})["id"]
    until(lambda: kinds(system, job) == ["run_waiting", "stopped"])
    system.put(f"/chains/outer{job}", {"steps": [f"chain:waits{job}"]})
    queued = system.post("/runs", {"target": f"chain:outer{job}"})["id"]
    until(lambda: {one["run_id"] for one in listed(system, job_id=job)} == {None, run, queued})
    skip_the_grace(system)
    hook.told("run_waiting", run_id=run, execution_id=execution, records=2)
    system.post(f"/runs/{queued}/cancel")
    receiver.behave = failing()
    system.resume(execution)
    assert kinds(system, job) == []


def test_a_missing_file_and_then_a_late_one(system, receiver, hook_of):
    job = system.define(receiver.url, deadline=deadline_in(3600))
    hook = hook_of(system, jobs=[job])
    system.redefine(f"/jobs/{job}", deadline=deadline_in(-60))
    assert kinds(system, job) == []  # It was not yet set then.
    system.sql("UPDATE deadlines SET set_at = $2, next_at = $2 WHERE job_id = $1", job, hour_ago(system))
    hook.told("no_file", job_id=job)

    system.register(job, payments(2), processing_date=days_ago(1))
    assert "was not finished by" in hook.told("late", records=2)["text"]
    assert "no_file" not in kinds(system, job)
    system.wait(system.start(job))
    assert kinds(system, job) == []


def hour_ago(system):
    return system.sql("SELECT now() - interval '1 hour'")[0][0]


def test_a_run_that_is_too_slow_is_late_before_its_deadline(system, receiver, hook_of):
    job = system.define(receiver.url, max_rate=2, deadline=deadline_in(100))
    hook = hook_of(system, jobs=[job])
    execution = system.register(job, payments(600), processing_date=days_ago(1))
    system.start(job)
    until(lambda: system.get(f"/results/{execution}")["forecast"])
    system.sql("UPDATE executions SET resumed_at = resumed_at - interval '5 s' WHERE id = $1", execution)
    assert "At its present rate" in hook.told("late", execution_id=execution)["text"]
    result = system.get(f"/results/{execution}")
    assert result["forecast"] > result["deadline"]
    system.call("PATCH", f"/executions/{execution}", {"max_rate": None})
    system.wait(execution)
    assert kinds(system, job) == []
    assert [item["kind"] for item in hook.items] == ["late"]


@pytest.fixture
def alone(new_system):
    return new_system(nodes=1)


def test_a_healthy_night_lists_nothing_until_its_only_node_is_drained(alone, receiver, hook_of):
    once = {1: reply(422, "E1")}
    receiver.behave = lambda call: once.pop(call.n, None)
    rounds = {"total_rounds": 2, "error_handling": "automatic", "deadline": deadline_in(3600)}
    chained, automatic = alone.define(receiver.url, **rounds), alone.define(receiver.url, **MONEY)
    window = {"start": deadline_in(3600)["at"], "end": deadline_in(7200)["at"], "time_zone": "UTC"}
    later = alone.define(receiver.url, auto_execution="window", auto_window=window)
    alone.redefine(f"/jobs/{automatic}", auto_execution="all_day")
    alone.put("/chains/night", {"steps": [f"job:{chained}"]})
    until(lambda: not listed(alone))
    everything, only_completed = hook_of(alone), hook_of(alone, kinds=["completed"])

    alone.register(later, payments(1), processing_date=days_ago(1))
    alone.register(later, payments(2, first=2), processing_date=days_ago(-3))
    alone.register(chained, payments(3), processing_date=days_ago(0))
    run = alone.post("/runs", {"target": "chain:night"})["id"]

    def is_calm_and_done():
        assert listed(alone) == []
        return alone.get(f"/runs/{run}")["status"] == "succeeded"

    until(is_calm_and_done)
    alone.register(automatic, payments(2))
    until(lambda: len(only_completed.items) == 2)
    told = {item["job_id"]: (item["kind"], item["records"], item["amount"]) for item in only_completed.items}
    assert told == {chained: ("completed", 3, None), automatic: ("completed", 2, "21.00")}
    # The moment passes, and the file had come.
    alone.redefine(f"/jobs/{chained}", deadline=deadline_in(2))
    until(lambda: alone.sql("SELECT FROM deadlines WHERE next_at > now() + interval '1 hour'"))
    assert (listed(alone), everything.messages) == ([], [])

    alone.call("PATCH", "/nodes/node-0", {"enabled": False})
    assert [item["kind"] for item in listed(alone)] == ["no_node"]
    skip_the_grace(alone)
    everything.told("no_node")
    alone.call("PATCH", "/nodes/node-0", {"enabled": True})
    assert listed(alone) == []
