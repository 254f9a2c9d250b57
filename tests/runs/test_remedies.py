"""A failed run is offered a resume only where that is accepted, gets further and repeats nothing."""

from tests.harness.receiver import numbered, reply
from tests.harness.waiting import until


def offered(flows, run_id):
    return [(remedy["action"], remedy["path"]) for remedy in flows.get(run_id)["remedies"]]


def test_the_run_its_item_and_its_refusals_offer_the_same_resume(system, flows):
    flows.spoil("b")
    run = flows.run(flows.chain("outer", flows.step("a"), flows.chain("inner", flows.step("b"))))
    (remedy,) = run["remedies"]

    def items():
        return [one for one in system.get("/attention", limit=1000)["items"] if one["run_id"] == run["id"]]

    assert until(items)[0]["remedies"] == [remedy]
    innermost = run["steps"][-1]["run_id"]
    assert offered(flows, innermost) == []
    for path in (f"/runs/{innermost}/resume", f"/runs/{run['id']}/cancel"):
        assert system.post(path, expect=409)["remedies"] == [remedy]
    flows.mend("b")
    system.call(remedy["method"], remedy["path"], remedy["body"], expect=202)
    assert flows.wait(run["id"])["status"] == "succeeded"
    assert (offered(flows, run["id"]), flows.begun()) == ([], ["a", "b", "b"])


def test_a_batch_job_that_was_cut_short_is_not_offered_again(flows):
    flows.hold("slow")
    flows.spoil("bad")
    run = flows.run(flows.chain("c", {"split": [[flows.step("slow", timeout_s=0.3)], [flows.step("bad")]]}))
    assert (run["status"], run["remedies"]) == ("failed", [])

    assert flows.resume(run["id"], skip=["1.1.1"])["status"] == "failed"
    assert offered(flows, run["id"]) == [("resume_run", f"/runs/{run['id']}/resume")]


def test_a_run_that_a_later_one_has_replaced_is_not_offered(flows):
    flows.spoil("a")
    failed = flows.run(step := flows.step("a"))
    assert failed["remedies"]
    flows.mend("a")
    assert flows.run(step)["status"] == "succeeded"
    assert offered(flows, failed["id"]) == []


def test_a_job_s_run_is_offered_once_there_is_a_round_to_send(system, flows, receiver):
    job = system.define(receiver.url, total_rounds=2)
    run = flows.run(f"job:{job}")
    assert (run["status"], run["remedies"]) == ("failed", [])

    receiver.behave = lambda call: reply(400, "NO_FUNDS")
    execution_id = system.register(job, numbered(2))
    assert offered(flows, run["id"])
    assert flows.resume(run["id"])["remedies"] == []

    receiver.behave = lambda call: None
    system.post(f"/executions/{execution_id}/reregister")
    assert offered(flows, run["id"])
    assert flows.resume(run["id"])["status"] == "succeeded"
