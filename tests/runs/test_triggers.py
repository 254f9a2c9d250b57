"""A trigger fires in the transaction that ends its last upstream, so no test has to wait for it."""

from tests.harness.receiver import numbered


def states(system, target):
    return [one["state"] for one in system.get(f"/runs/triggers/{target}")["after"]]


def test_it_fires_once_all_have_succeeded_afresh(system, flows):
    a, b, c = flows.steps("a b c")
    upstream, target = flows.chain("up", b), flows.chain("down", c)
    flows.run(a)
    flows.trigger(target, a, upstream)
    assert states(system, target) == ["stale", "never_ran"]
    flows.run(upstream)
    assert system.get(f"/runs/triggers/{target}")["waiting_for"] == [a]
    assert flows.runs(target) == []
    flows.run(a)
    (fired,) = flows.runs(target)
    assert (flows.wait(fired["id"])["status"], fired["origin"]) == ("succeeded", "trigger")
    flows.run(a)
    assert (states(system, target), len(flows.runs(target))) == (["ready", "used"], 1)
    system.call("GET", f"/runs/triggers/{a}", expect=404)


def test_a_later_failure_holds_it_back_until_that_one_succeeds(system, flows):
    a, b, c = flows.steps("a b c")
    flows.trigger(c, a, b)
    flows.run(a)
    flows.spoil("a")
    failed = flows.run(a)
    flows.run(b)
    assert (states(system, c), flows.runs(c)) == (["failed", "ready"], [])
    flows.mend("a")
    flows.resume(failed["id"])
    assert len(flows.runs(c)) == 1


def test_a_run_that_began_before_the_target_succeeded_does_not_count(system, flows):
    a, b, c = flows.steps("a b c")
    flows.trigger(c, a, b)
    flows.hold("c")
    flows.run(a)
    flows.run(b)
    flows.hold("a")
    early = flows.start(a)
    flows.release("c")
    flows.wait(flows.runs(c)[0]["id"])
    flows.release("a")
    flows.wait(early)
    flows.run(b)
    assert (states(system, c), len(flows.runs(c))) == (["stale", "ready"], 1)
    flows.run(a)
    assert len(flows.runs(c)) == 2


def test_a_failed_target_does_not_get_the_same_runs_again(flows):
    a, b, c = flows.steps("a b c")
    flows.trigger(c, a, b)
    flows.spoil("c")
    flows.run(a)
    flows.run(b)
    assert flows.wait(flows.runs(c)[0]["id"])["status"] == "failed"
    flows.run(b)
    assert len(flows.runs(c)) == 1


def test_only_a_changed_trigger_counts_afresh(system, flows):
    a, b, c, other = flows.steps("a b c other")
    flows.trigger(c, a, b)
    flows.run(flows.chain("with-a", a))
    flows.trigger(c, a, b)
    assert states(system, c) == ["ready", "never_ran"]
    flows.trigger(c, a, other)
    assert states(system, c) == ["stale", "never_ran"]


def test_several_runs_that_wait_for_one_file_fire_it_and_the_subsequent_job_once(system, flows, receiver):
    """A schedule that fires often begins such runs."""
    triggered, subsequent = flows.steps("triggered subsequent")
    job = system.define(receiver.url, subsequent={"when": "always", "batch_job": subsequent.split(":")[1]})
    flows.trigger(triggered, f"job:{job}")
    stopped = system.run(job, numbered(3), stop_after=1)
    runs = [flows.start(f"job:{job}") for _ in range(4)]

    system.post(f"/executions/{stopped['id']}/resume")

    assert [flows.wait(run)["status"] for run in runs] == ["succeeded"] * 4
    assert (len(flows.runs(triggered)), len(flows.runs(subsequent))) == (1, 1)
    receiver.assert_each_once(range(1, 4))
