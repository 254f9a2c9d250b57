"""An operator's work in the browser, judged by the online service's own ledger."""

import asyncio
import re
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.harness.receiver import APPLY_AND_CUT, CUT, numbered, reply
from tests.harness.waiting import until
from tests.web_admin.looks import looks_right

# More digits than a float has.
LARGE = "12345678901234567.89"


def test_from_a_new_job_to_a_completed_round(system, receiver, tab_of):
    second_half = threading.Event()

    async def first_round(call):
        n = int(call.n)
        while n > 20 and not second_half.is_set():
            await asyncio.sleep(0.02)
        return reply(422, "NO_FUNDS") if n in (25, 30) else None

    receiver.behave = first_round
    tab = tab_of("admin")
    page = tab.page

    page.get_by_role("link", name="Online services").click()
    tab.follow("New online service")
    tab.fill({"code": "WEB.DEBIT", "url": receiver.url})
    tab.press("Save")
    page.wait_for_url("**/admin/online-services")
    page.get_by_role("link", name="Jobs", exact=True).click()
    tab.follow("New job")
    tab.fill({"id": "WEB", "name": "Direct debits", "online_service": "WEB.DEBIT", "amount_field": "amount"})
    tab.fill({"total_rounds": "2", "threads": "1"})
    tab.press("Save")

    tab.follow("Register a file")
    page.wait_for_url("**/register")
    tab.choose_file(
        "debits.csv", f"n,amount\n1,{LARGE}\n".encode() + b"".join(b"%d,1.10\n" % n for n in range(2, 41))
    )
    tab.expect_subtotal("40", "12,345,678,901,234,610.79")
    expect(page.locator("#preview tbody tr").first).to_contain_text(LARGE)
    assert system.get("/jobs/WEB/acceptances")["items"] == []
    tab.press("Register 40 records")

    tab.press("Start sending 40 records")
    tab.expect_subtotal("40", "12,345,678,901,234,610.79")
    assert receiver.calls == []
    tab.confirm("Start")
    expect(page.locator("[data-count=succeeded]")).to_have_text("20")
    tab.expect_status("Running")
    second_half.set()
    tab.expect_status("Not all succeeded")
    tab.follow("Round 1")
    tab.expect_status("Processing error")
    expect(page.locator("#errors tbody tr")).to_have_text(["NO_FUNDS Failed 2 2.20"], use_inner_text=True)
    tab.follow("Open the file")

    receiver.behave = lambda call: APPLY_AND_CUT if call.n == "30" else None
    tab.press("Re-register the 2 records that failed")
    tab.expect_subtotal("2", "2.20")
    tab.confirm("Re-register")
    tab.press("Start sending 2 records")
    tab.confirm("Start")
    tab.expect_status("Stopped")

    page.get_by_role("link", name="Today").click()
    expect(page.locator("#needs")).to_contain_text("1 record may or may not have been applied")
    tab.follow("WEB, acceptance 1, round 2")
    tab.follow("Look at the doubts")
    page.wait_for_url("**/acceptances/1?state=in_doubt*")
    page.get_by_label("Record 30").check()
    tab.press("Resolve")
    tab.expect_subtotal("1", "1.10")
    tab.dialog.locator("[value=succeeded]").check()
    tab.fill({"note": "Seen in the core's journal"})
    tab.confirm("Resolve")
    expect(page.locator("[data-count=in_doubt]")).to_have_text("0")
    tab.press("Resume, to finish")
    tab.confirm("Resume")
    tab.expect_status("Completed")

    expect(page.locator("[data-amount=succeeded]")).to_have_text("12,345,678,901,234,610.79")
    receiver.assert_each_once(map(str, range(1, 41)))
    tab.follow("Succeeded")
    page.wait_for_url("**state=succeeded*")
    with page.expect_download() as download:
        tab.follow("CSV")
    export = system.api.get("/results/jobs/WEB/acceptances/1/records?format=csv").content
    assert Path(download.value.path()).read_bytes() == export
    actions = [entry["action"] for entry in system.get("/audit", actor=tab.user["name"])["items"]]
    assert "read" in actions
    assert [action for action in actions if action != "read"] == [
        *("create", "create", "register", "start", "reregister", "start", "resolve", "resume", "export")
    ]
    page.get_by_role("link", name="Today").click()
    expect(page.locator("#files")).to_contain_text("WEB · acceptance 1 · round 2")
    expect(page.get_by_role("link", name="WEB, acceptance 1")).to_have_count(0)


def test_a_trial_tuning_stopping_and_giving_up(system, receiver, tab_of):
    job = system.define(receiver.url, threads=2, amount_field="n")
    execution_id = system.register(job, numbered(1000))
    tab = tab_of("operator")
    tab.page.goto(f"/admin/jobs/{job}/acceptances/1")
    tab.press("Run a trial")
    tab.fill({"stop_after": "few"})
    tab.dialog.get_by_role("button", name="Run the trial").click()
    expect(tab.field("stop_after")).to_contain_text("must be a whole number")
    tab.fill({"stop_after": "3"})
    tab.confirm("Run the trial")
    expect(tab.page.get_by_text("The trial is over")).to_be_visible()
    assert len(receiver.applied) == 3

    system.redefine(f"/jobs/{job}", max_rate=2)
    tab.page.get_by_role("button", name="Resume").click()
    tab.confirm("Resume")
    tab.press("Threads and rate")
    tab.fill({"threads": "5"})
    system.call("PATCH", f"/executions/{execution_id}", {"max_rate": 2.5})  # By another operator.
    tab.confirm("Apply")
    until(lambda: sum(system.execution(execution_id)["threads"].values()) == 5)
    assert system.execution(execution_id)["max_rate"] == 2.5

    tab.press("Stop")
    tab.expect_status("Stopped")
    for shown, typed in (("2.5", "4"), ("4", "4")):
        tab.press("Threads and rate")
        expect(tab.dialog.get_by_label("Rate limit")).to_have_value(shown)
        tab.fill({"max_rate": typed})
        tab.confirm("Apply")
    unsent = set(range(1, 1001)) - set(receiver.numbers())
    tab.press("Cancel the file")
    tab.expect_subtotal(f"{len(unsent):,}", f"{sum(unsent):,}")
    looks_right(tab, "dialog-cancel")
    tab.confirm(f"Give up {len(unsent):,} records")
    tab.expect_status("Cancelled")


def test_only_the_records_that_were_asked_about_are_moved(system, receiver, tab_of):
    receiver.behave = lambda call: CUT if call.n <= 3 else reply(422, f"E{call.n % 2}")
    job = system.define(receiver.url, amount_field="n", total_rounds=3)
    execution_id, file = system.run(job, numbered(110))["id"], f"/admin/jobs/{job}/acceptances/1"
    tab = tab_of("operator")
    tab.page.goto(file)
    tab.press("Resolve all")
    tab.expect_subtotal("3", "6")
    system.post(f"/executions/{execution_id}/resolve", {"state": "succeeded", "records": [1]})
    tab.dialog.locator("[value=pending]").check()
    tab.dialog.get_by_role("button", name="Resolve").click()
    expect(tab.dialog).to_contain_text("so nothing was done")
    tab.expect_subtotal("2", "5")
    system.post(f"/executions/{execution_id}/resolve", {"state": "succeeded", "records": [2, 3]})
    system.resume(execution_id)

    tab.page.goto(file)
    tab.follow("Next")
    tab.page.wait_for_url("**after=53*")
    tab.page.get_by_label("Record 54").check()
    tab.page.get_by_label("Record 57").check()
    tab.press("Re-register")
    tab.expect_subtotal("2", "111")
    tab.confirm("Re-register")
    tab.expect_status("Re-registered")
    assert [line["seq"] for line in system.export(execution_id + 1)] == [54, 57]
    system.post("/executions", {"job_id": job})
    system.wait(execution_id + 1)

    # Record 54 has failed again in round 2, and goes along with those of round 1.
    evens = list(range(4, 111, 2))
    tab.page.goto(file)
    tab.press(f"Re-register {len(evens)} with E0")
    tab.expect_subtotal(str(len(evens)), f"{sum(evens):,}")
    tab.confirm("Re-register")
    tab.expect_status("Re-registered")
    assert [line["seq"] for line in system.export(execution_id + 2)] == evens


def test_stopping_and_resuming_everything_and_cancelling_a_run(system, receiver, tab_of):
    job = system.define(receiver.url, max_rate=5)
    execution_id = system.register(job, numbered(2000))
    run_id = system.post("/runs", {"target": f"job:{job}"})["id"]
    tab = tab_of("operator")
    row = tab.page.locator(f"#execution-{execution_id}")
    expect(row).to_contain_text(re.compile(r"Running.*\d+ min", re.DOTALL))
    for button, status in (("Stop all", "Stopped"), ("Resume all", "Running")):
        tab.press(button)
        expect(tab.dialog).to_contain_text(f"{job}, acceptance 1")
        tab.confirm(button)
        expect(row).to_contain_text(status)

    tab.page.goto(f"/admin/runs/{run_id}")
    tab.press("Cancel run")
    expect(tab.dialog).to_contain_text(f"{job}, acceptance 1")
    tab.confirm("Cancel run")
    tab.expect_status("Cancelled")
    assert system.wait(execution_id)["status"] == "cancelled"
    receiver.assert_none_twice()


def test_a_resume_that_can_only_fail_again_says_so(system, receiver, tab_of):
    receiver.behave = lambda call: reply(422, "NO_FUNDS")
    job, tab = system.define(receiver.url), tab_of("operator")
    system.register(job, numbered(1))
    tab.page.goto(f"/admin/runs/{system.post('/runs', {'target': f'job:{job}'})['id']}")
    tab.press("Resume")
    expect(tab.dialog).to_contain_text("can only fail again")
