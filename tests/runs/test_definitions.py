"""What job-mgmt accepts as a batch job, chain or trigger."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from centercut_shared.contracts.chain import MAX_CHAIN_DEPTH, MAX_SPLIT_DEPTH
from tests.harness.receiver import numbered
from tests.runs.flows import statuses


def path_of(target):
    kind, name = target.split(":")
    return f"/{ {'job': 'jobs', 'batch': 'batch-jobs', 'chain': 'chains'}[kind] }/{name}"


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"kind": "command"}, "program"),
        ({"kind": "command", "program": "a.sh", "url": "http://localhost/"}, "url"),
        ({"kind": "http", "url": "ftp://localhost/"}, "url"),
        ({"kind": "kubernetes", "command": ["a"]}, "image"),
        ({"kind": "command", "program": "a.sh", "timeout_s": 0}, "timeout_s"),
        ({"kind": "shell"}, "kind"),
    ],
)
def test_a_bad_batch_job_names_its_field(system, spec, field):
    assert system.put("/batch-jobs/bad", spec, expect=422)["errors"][0]["field"] == field


def test_a_bad_chain_names_its_field(system, flows):
    a = flows.step("a")
    cases = [
        ([], "steps"),
        (["settle"], "steps.0.run"),
        ([a, {"split": [[a], []]}], "steps.1.split.1"),
        ([{"split": []}], "steps.0.split"),
        ([{"run": a, "split": [[a]]}], "steps.0"),
        ([{"split": [[a]], "timeout_s": 5}], "steps.0.timeout_s"),
        ([{"run": a, "allow_empty": True}], "steps.0.allow_empty"),
        ([{"run": a, "retries": 3}], "steps.0.retries"),
        ([a, {"split": [[a], [a, "job:NOSUCH"]]}], "step 2.2.2"),
    ]
    for steps, field in cases:
        assert system.put("/chains/bad", {"steps": steps}, expect=422)["errors"][0]["field"] == field
    system.put("/chains/bad", {"steps": [a], "on_failure": "batch:nosuch"}, expect=422)
    system.call("GET", "/chains/bad", expect=404)
    system.post("/runs", {"target": "chain:bad"}, expect=422)


def test_definitions_come_back_as_they_were_put(system, flows):
    a, b = flows.steps("a b")
    steps = [a, {"split": [[{"run": a, "params": {"x": "1"}, "allow_errors": True}], [a]], "name": "both"}]
    chain = flows.chain("c", *steps)
    flows.trigger(b, chain)
    assert system.get(path_of(chain))["steps"] == steps
    for path in (path_of(a), path_of(chain), f"/triggers/{b}"):
        shown = system.get(path)
        assert system.put(path, shown, expect=200) == shown
        assert shown in system.get(path.rpartition("/")[0], limit=1000)["items"]


def test_splits_nest_up_to_the_limit(system, flows):
    step = flows.step("a")
    for _ in range(MAX_SPLIT_DEPTH):
        step = {"split": [[step]]}
    assert statuses(flows.run(flows.chain("deep", step))) == {"1" + ".1.1" * MAX_SPLIT_DEPTH: "succeeded"}
    assert "nested" in system.put("/chains/deeper", {"steps": [{"split": [[step]]}]}, expect=422)["detail"]


def test_chains_inside_chains_count_towards_the_limits(system, flows):
    a = target = flows.step("a")
    for level in range(MAX_CHAIN_DEPTH):
        target = flows.chain(f"level{level}", target)
    assert "deep" in system.put("/chains/deeper", {"steps": [target]}, expect=422)["detail"]
    inner = flows.chain("inner", a)
    outer = flows.chain("outer", *[inner] * 100)
    problem = system.put(path_of(inner), {"steps": [a] * 10}, expect=422)
    assert f"{outer} would have 1100 steps" in problem["detail"]


def test_a_cycle_is_spelled_out_whichever_definition_closes_it(system, flows, receiver):
    settle, other = flows.steps("settle other")
    subsequent = {"when": "always", "batch_job": settle.removeprefix("batch:")}
    job = f"job:{system.define(receiver.url, subsequent=subsequent)}"
    chain = flows.chain("c", job)

    def assert_spelled_out(problem):
        assert "cycle" in problem["detail"]
        for name, verb in ((job, "runs"), (settle, "has the subsequent job"), (chain, "triggers")):
            assert f"{verb} {name}" in problem["detail"]

    assert_spelled_out(flows.trigger(chain, settle, expect=422))
    flows.chain("c", other)
    flows.trigger(chain, settle)
    assert_spelled_out(system.put(path_of(chain), {"steps": [other], "on_failure": job}, expect=422))
    with_subsequent = system.get(path_of(job))
    system.redefine(path_of(job), subsequent=None)
    flows.chain("c", job)
    assert_spelled_out(system.put(path_of(job), with_subsequent, expect=422))


def test_nothing_may_start_itself(system, flows):
    a = flows.step("a")
    assert f"{a} triggers {a}" in flows.trigger(a, a, expect=422)["detail"]
    assert "cycle" in system.put("/chains/self", {"steps": ["chain:self"]}, expect=422)["detail"]


def test_what_a_chain_or_trigger_names_cannot_be_deleted(system, flows, receiver):
    job, (member, upstream, fired) = f"job:{system.define(receiver.url)}", flows.steps("m u f")
    inner = flows.chain("inner", {"split": [[job], [member]]})
    outer = flows.chain("outer", inner)
    flows.trigger(fired, upstream)
    for target, user in {job: inner, member: inner, inner: outer, upstream: fired, fired: fired}.items():
        assert user in system.call("DELETE", path_of(target), expect=409)["detail"]
    system.call("DELETE", f"/triggers/{fired}", expect=204)
    for target in (outer, inner, job, member, upstream, fired):
        system.call("DELETE", path_of(target), expect=204)
    flows.trigger(fired, upstream, expect=422)


def assert_in_use(system, path, user):
    problem = system.call("DELETE", path, expect=409)
    assert (problem["code"], user in problem["detail"]) == ("in_use", True)


def test_a_job_that_a_notifier_names_cannot_be_deleted(system, receiver):
    job = system.define(receiver.url)
    system.put(f"/notifiers/{job}", {"url": receiver.url, "jobs": [job]})
    assert_in_use(system, f"/jobs/{job}", f"notifier {job}")
    system.call("DELETE", f"/notifiers/{job}", expect=204)
    system.call("DELETE", f"/jobs/{job}", expect=204)


def test_what_a_run_is_running_or_has_yet_to_run_cannot_be_deleted(system, flows):
    first, later, other = flows.steps("first later other")
    flows.hold("first")
    run_id = flows.start(chain := flows.chain("c", first, later))
    flows.wait_begun("first")
    flows.chain("c", other)
    for target in (first, later, chain):
        assert_in_use(system, path_of(target), f"run {run_id}")
    flows.release("first")
    assert flows.wait(run_id)["status"] == "succeeded"
    for target in (first, later, chain):
        system.call("DELETE", path_of(target), expect=204)


def test_a_delete_and_a_start_at_the_same_time_never_both_succeed(system, flows):
    with ThreadPoolExecutor(2) as pool:
        for number in range(8):
            target = flows.step(name := f"racing{number}")
            flows.hold(name)
            start = pool.submit(system.request, "POST", "/runs", json={"target": target})
            deletion = pool.submit(system.request, "DELETE", path_of(target))
            assert (start.result().status_code, deletion.result().status_code) in ((202, 409), (422, 204))
            flows.release(name)


def test_what_a_running_execution_read_at_its_start_cannot_be_deleted(system, flows, receiver):
    settle = flows.step("settle")
    subsequent = {"when": "always", "batch_job": settle.removeprefix("batch:")}
    job = system.define(receiver.url, subsequent=subsequent, threads=1, max_rate=1)
    system.register(job, numbered(1000))
    execution_id = system.start(job)
    system.redefine(f"/jobs/{job}", online_service=system.define(receiver.url), subsequent=None)
    for path in (f"/online-services/{job}", path_of(settle)):
        assert_in_use(system, path, f"execution {execution_id}")
    system.post(f"/executions/{execution_id}/stop")
    assert system.wait(execution_id)["status"] == "stopped"
    for path in (f"/online-services/{job}", path_of(settle)):
        system.call("DELETE", path, expect=204)
