"""Pages and dialogs show what is true, and act on nothing else."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.access.people import new_token
from tests.harness.receiver import numbered
from tests.harness.waiting import until
from tests.previews.looking import fates
from tests.runs.flows import Flows
from tests.web_admin.looks import looks_right


@pytest.fixture
def flows(system):
    return Flows(system)


def test_an_acceptance_from_skipping_before_the_start_to_what_still_failed(system, receiver, tab_of):
    receiver.behave = fates(refused=("1", "2"))
    job = system.define(receiver.url, amount_field="sum", currency="EUR", total_rounds=2)
    tab = tab_of("operator")
    page = tab.page
    page.goto(f"/admin/jobs/{job}/register")
    tab.fill({"expect_amount": "1,240.50", "processing_date": "2999-01-01"})
    tab.choose_file("debits.csv", b"n,name,sum\n1,Kim,1\n2,Lee,2\n3,Park,3\n4,Choi,1234.50\n")
    tab.press("Register 4 records")
    page.get_by_label("Record 4").check()
    tab.press("Skip")
    tab.expect_subtotal("1", "1,234.50 EUR")
    tab.confirm("Skip")
    expect(page.locator("[data-count=pending]")).to_have_text("3")
    page.get_by_role("button", name="Start").first.click()
    expect(tab.dialog).to_contain_text("dated 2999-01-01, in the future")
    looks_right(tab, "start")
    first = system.get("/executions", job_id=job)["items"][0]["id"]
    watching = tab.context.new_page()
    watching.goto(f"/admin/jobs/{job}/acceptances/1?state=failed")
    tab.dialog.get_by_label("Out of hours").check()
    tab.confirm("Start")
    expect(watching.locator("#records tbody tr")).to_have_count(2)
    watching.close()

    system.wait(first)
    receiver.behave = fates(refused=("2",))
    system.post(f"/executions/{first}/reregister")
    system.wait(system.start(job))
    page.goto(f"/admin/jobs/{job}/acceptances/1")
    expect(page.locator("#records tbody td a + small")).to_have_text(["Round 2"])
    for name, lines in {"CSV": 2, "Result file": 5}.items():
        with page.expect_download() as download:
            tab.follow(name)
        assert len(Path(download.value.path()).read_bytes().splitlines()) == lines
    page.get_by_label("Field").select_option("name")
    page.get_by_label("Value", exact=True).fill("Kim")
    tab.press("Find")
    expect(page.locator("#found .badge")).to_have_text(["Succeeded"])
    page.goto(f"/admin/audit?job_id={job}")
    for action in ("start", "export", "search"):
        expect(page.get_by_role("cell", name=action, exact=True).first).to_be_visible()


def test_doubts_that_arose_behind_an_open_dialog_are_not_sent_again(system, receiver, tab_of):
    receiver.behave = fates(cut=(1, 2, 3, 4))
    job = system.define(receiver.url, threads=1)
    number = system.run(job, numbered(5), stop_after=2)["id"]
    tab = tab_of("operator")
    tab.page.goto(f"/admin/jobs/{job}/acceptances/1")
    tab.press("Threads and rate")
    tab.fill({"max_rate": "500"})
    tab.confirm("Apply")
    tab.press("Resolve all")
    expect(tab.dialog).to_contain_text("records 1, 2.")
    system.post(f"/executions/{number}/resolve", {"state": "succeeded", "all": True})
    assert system.resume(number)["max_rate"] == 500
    tab.dialog.locator("[value=pending]").check()
    tab.fill({"note": "Looked up"})
    tab.dialog.get_by_role("button", name="Resolve").click()
    expect(tab.dialog).to_contain_text("records 3, 4.")
    expect(tab.dialog.locator("[value=pending]")).not_to_be_checked()
    expect(tab.dialog.get_by_label("Note")).to_have_value("Looked up")
    assert system.execution(number)["counts"]["in_doubt"] == 2


def test_a_runs_dialogs_follow_the_date_the_skips_and_the_run(system, receiver, tab_of, flows):
    job, spare = system.define(receiver.url, max_rate=5, amount_field="n"), system.define(receiver.url)
    number = system.register(job, numbered(2000), processing_date="2003-04-05")
    system.register(job, [{"n": -1}])
    system.register(spare, [{"n": -2}], processing_date="2003-04-05")
    *early, bad, held = flows.steps("a b c d e f bad held")
    chain = flows.chain("c", *early, bad, held, f"job:{job}", flows.chain("inner", f"job:{spare}"))
    flows.spoil("bad")
    flows.hold("held")
    tab = tab_of("operator")
    page, touched = tab.page, tab.page.locator("#touched tbody tr")
    page.goto(f"/admin/chains/{chain.removeprefix('chain:')}")
    tab.press("Run")
    expect(tab.dialog).to_contain_text("several waiting")
    tab.fill({"processing_date": "2003-04-05"})
    expect(touched).to_have_count(2)
    looks_right(tab, "run-dialog")
    tab.confirm("Run")
    tab.expect_status("Failed")
    expect(page.locator(".box.is-failed")).to_be_in_viewport()

    flows.mend("bad")
    tab.press("Resume")
    tab.dialog.get_by_label("-inner").check()
    expect(touched).to_have_count(1)
    tab.confirm("Resume")
    expect(page.get_by_role("main")).to_contain_text(f"resumed by {tab.user['name']}")
    expect(page.get_by_text("Output of attempt 1")).to_be_visible()
    looks_right(tab, "run")

    tab.press("Cancel run")
    expect(tab.dialog).to_contain_text("No record is given up")
    flows.release("held")
    until(lambda: system.execution(number)["status"] == "running")
    tab.dialog.get_by_role("button", name="Cancel run").click()
    expect(touched).to_contain_text([f"{job}, acceptance 1"])
    assert system.execution(number)["status"] == "running"

    system.post("/executions/stop-all", {"processing_date": "2003-04-05"})
    system.wait(number)
    page.goto("/admin")
    looks_right(tab, "today")
    tab.press("Resume all")
    expect(tab.dialog).to_contain_text(f"{job}, acceptance 1")
    system.post(f"/executions/{number}/cancel")

    page.goto("/admin/runs?target=nightly")
    expect(page.locator(".fault")).to_contain_text("not of the form job:ID")
    expect(page.get_by_label("Target")).to_have_value("nightly")


def test_a_form_keeps_what_was_typed_and_overwrites_nothing_after_back(system, tab_of):
    window = {"auto_execution": "window", "auto_window": {"start": "03:00", "end": "03:01"}, "enabled": False}
    system.put("/dtos/named", {"properties": {"amount": {"type": "number"}}})
    job, tab = system.define("http://localhost/", input_dto="named", **window), tab_of("admin")
    page = tab.page
    page.goto(f"/admin/edit/jobs/{job}")
    tab.fill({"amount_field": "amont", "assignment": "manual", "node_threads": "node-9: 8"})
    page.once("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Nodes").click(no_wait_after=True)
    tab.press("Save")
    expect(page.locator("main .banner.warn")).to_contain_text(["node-9", "amont"])
    expect(page.locator("dt:text('Window time zone') + dd")).not_to_be_empty()

    system.redefine(f"/jobs/{job}", amount_field="amount")
    # What was saved is no draft, so Back shows the job as it is now, and saving again is no conflict.
    page.go_back()
    expect(page.get_by_label("Amount field")).to_have_value("amount")
    tab.press("Save")
    page.wait_for_url(f"**/admin/jobs/{job}")
    assert system.get(f"/jobs/{job}")["amount_field"] == "amount"

    # A draft comes back with the version that it was typed over.
    page.goto(f"/admin/edit/jobs/{job}")
    tab.fill({"amount_field": "amont"})
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("link", name="Nodes").click()
    page.wait_for_url("**/nodes")
    system.redefine(f"/jobs/{job}", total_rounds=5)
    page.go_back()
    tab.press("Save")
    expect(page.locator("[data-problem]")).to_contain_text("Someone has changed this job")
    expect(page.get_by_label("Amount field")).to_have_value("amont")
    assert system.get(f"/jobs/{job}")["amount_field"] == "amount"

    page.goto("/admin/edit/dtos/named")
    tab.fill({"json_schema": '{"properties": {"a": {"type": "text"}}}'})
    tab.press("Save")
    expect(tab.field("json_schema").locator(".fault")).to_contain_text("properties.a.type")


def test_a_tab_does_not_act_for_whoever_signed_in_in_another(system, tab_of):
    job, tab, other = system.define("http://localhost/"), tab_of("admin"), new_token(system, "admin")
    tab.page.goto(f"/admin/edit/jobs/{job}")
    second = tab.context.new_page()
    second.goto("/admin/sign-in")
    second.get_by_label("Token").fill(other["token"])
    second.get_by_label("Token").press("Enter")
    second.wait_for_url("**/admin")
    tab.press("Save")
    expect(tab.page.locator("#person")).to_have_text(other["name"])
    assert system.get("/audit", actor=other["name"])["items"] == []
