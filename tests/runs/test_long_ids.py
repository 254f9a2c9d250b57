"""A job's id may be long, and have `_` and `-`, wherever it goes."""

import pytest

from tests.harness.receiver import numbered, reply

LONGEST = "_Direct-debits_2027-" + "x" * 44


@pytest.mark.parametrize("job_id", [LONGEST + "x", "-PAY", "PAY.EU", "PAY EU", "PAY:EU", "PAYé", "PAY%0A"])
def test_what_is_no_id_is_refused(system, receiver, job_id):
    job = {"name": "Pay", "online_service": system.define(receiver.url)}
    assert system.put(f"/jobs/{job_id}", job, expect=422)["errors"][0]["field"] == "job_id"


def test_the_longest_id_goes_through_a_chain_a_search_an_export_and_a_correction(system, flows, receiver):
    system.put(f"/jobs/{LONGEST}", {"name": "Pay", "online_service": system.define(receiver.url)})
    flows.trigger(after := flows.step("after"), target := f"job:{LONGEST}")
    receiver.behave = lambda call: reply(400, "NO") if call.headers["X-Centercut-Record"] == "2" else None
    system.register(LONGEST, numbered(3))
    assert flows.run(flows.chain("night", {"run": target, "allow_errors": True}))["status"] == "succeeded"

    assert system.get(f"/runs/triggers/{after}")["after"][0]["state"] == "failed"
    assert len(system.get("/results/records", job_id=LONGEST, field="n", value="2")["items"]) == 1
    assert "register" in {entry["action"] for entry in system.get("/audit", job_id=LONGEST)["items"]}
    assert f'centercut_records_pending{{job="{LONGEST}"}}' in system.request("GET", "/metrics").text
    path = f"/jobs/{LONGEST}/acceptances"
    export = system.request("GET", f"/results{path}/1/records?format=csv&state=failed")
    assert f"{LONGEST}-acceptance-1.csv" in export.headers["Content-Disposition"]
    system.post(path, content=export.content, headers={"Content-Type": "text/csv"}, expect=201)
    assert system.get("/results", job_id=LONGEST, acceptance_no=1)["items"][0]["corrected"] == 1
