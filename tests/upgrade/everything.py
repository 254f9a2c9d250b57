from tests.access.people import new_token
from tests.harness.receiver import numbered


def do_some_of_everything(system, receiver, flows):
    """Uses each service once, to show that a release works on a schema that is newer than its own."""
    before = len(receiver.applied)
    job_id = system.define(receiver.url, division="sequential", sequence_key="key")
    system.register(job_id, numbered(before + 30, keys=4)[before:])
    assert flows.run(flows.chain("night", flows.step("first"), f"job:{job_id}"))["status"] == "succeeded"
    assert len(system.export(system.get("/executions", job_id=job_id)["items"][0]["id"])) == 30
    new_token(system, "viewer")
    for path in ("/nodes", "/results", "/runs", "/audit", f"/jobs/{job_id}/acceptances"):
        assert system.get(path)["items"]
    receiver.assert_each_once(range(1, before + 31))
