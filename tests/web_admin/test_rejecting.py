from playwright.sync_api import expect

from tests.approval.desk import Desk, debits
from tests.harness.receiver import numbered
from tests.runs.flows import Flows
from tests.web_admin.looks import looks_right


def test_a_rejection_gives_up_only_what_its_dialog_showed(system, receiver, tab_of):
    job = system.define(receiver.url, approval=True)
    number = system.register(job, numbered(3))
    tab, viewer = tab_of("operator"), tab_of("viewer")
    for each in (tab, viewer):
        each.page.goto(f"/admin/jobs/{job}/acceptances/1/review")
    viewer.expect_wait("It waits for approval")
    looks_right(tab, "review")
    tab.press("Reject")
    expect(tab.page.get_by_role("dialog")).to_contain_text("Give up 3 records")
    system.post(f"/executions/{number}/resolve", {"state": "failed", "records": [2]})

    tab.fill({"note": "wrong month"})
    tab.press("Give up 3 records")
    expect(tab.page.get_by_role("dialog")).to_contain_text("no longer touch just what was shown")
    assert system.execution(number)["status"] == "registered"

    tab.page.locator("dialog button.primary").click()
    expect(tab.page.get_by_text("Rejected by")).to_contain_text("wrong month")
    assert system.execution(number)["status"] == "cancelled"


def test_each_list_says_that_a_file_awaits_approval_also_once_that_is_acknowledged(system, receiver, tab_of):
    job = system.define(receiver.url, approval=True)
    number, tab = system.register(job, numbered(3)), tab_of("operator")
    status = tab.page.locator(f"#execution-{number} .badge")
    expect(status).to_have_text("Awaiting approval")
    (item,) = system.get("/attention", job_id=job)["items"]
    system.post(f"/attention/{item['id']}/acknowledge", {})
    for page in ("/admin", "/admin/executions", f"/admin/jobs/{job}"):
        tab.page.goto(page)
        expect(status).to_have_text("Awaiting approval")


def test_the_tab_outlasts_the_setting_and_approving_warns_of_a_waiting_run(system, receiver, tab_of):
    desk, flows, tab = Desk(system, receiver), Flows(system), tab_of("operator")
    desk.register(debits(1, 2))
    desk.change_job(approval=False, exec_param="another")
    run = flows.start(flows.chain("night", f"job:{desk.job}"))
    tab.page.goto(f"/admin/jobs/{desk.job}/acceptances/1")
    tab.page.get_by_role("link", name="Approval", exact=True).click()
    expect(tab.page.get_by_text("root changed the destination")).to_contain_text("exec_param")

    tab.fill(desk.totals[1] | {"records": "2"})
    tab.press("Approve")
    expect(tab.page.get_by_role("dialog")).to_contain_text("A run is waiting for this file")
    assert desk.state() == "awaiting"
    tab.press("Approve 2 records")
    assert flows.wait(run)["status"] == "succeeded"
    receiver.assert_each_once([1, 2])
