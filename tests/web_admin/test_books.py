"""Finding, skipping and reconciling in the browser."""

from playwright.sync_api import expect

from tests.harness.receiver import APPLY_AND_CUT


def test_a_record_is_found_and_skipped_and_the_rest_reconciled(system, receiver, tab_of):
    receiver.behave = lambda call: APPLY_AND_CUT if call.n == 1 else None
    job = system.define(receiver.url, amount_field="amount")
    system.register(job, [{"n": n, "name": f"<b>{n}</b>", "amount": "1.50"} for n in (1, 2, 3)])
    tab = tab_of("operator")
    tab.page.goto(f"/admin/jobs/{job}")

    tab.follow("Find records")
    tab.fill({"field": "name", "value": "<b>3</b>"})
    tab.press("Find")
    expect(tab.page.locator("#found")).to_contain_text("<b>3</b>")
    tab.follow("Record 3")
    tab.press("Skip")
    tab.confirm("Skip")
    tab.expect_status("Skipped")
    expect(tab.page.locator("small.note")).to_contain_text("skipped it")

    execution_id = system.wait(system.start(job))["id"]
    tab.follow("Open its file")
    tab.follow("Reconcile")
    tab.fill({"match": "n=No", "amount": "Sum"})
    tab.page.keyboard.press("Tab")
    tab.choose_file("statement.csv", b"No,Sum\n1,1.50\n2,1.50\n")
    expect(tab.page.locator('[data-finding="in_doubt_listed"]')).to_have_text("1")
    assert system.execution(execution_id)["counts"]["in_doubt"] == 1
    tab.press("Settle 1 record")

    expect(tab.page.locator("#toast")).to_contain_text("The books agree.")
    assert system.execution(execution_id)["counts"]["succeeded"] == 2
    receiver.assert_each_once([1, 2])
