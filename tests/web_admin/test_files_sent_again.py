"""An edited copy and a correction, in the browser."""

from playwright.sync_api import expect

from tests.repeats.office import Office, as_csv, debits, edited

ROWS = debits(range(1, 11))


def test_a_copy_is_cut_down_to_what_was_not_sent_and_today_stops_asking(system, receiver, tab_of):
    office = Office(system, receiver)
    first = office.upload(ROWS)["execution_id"]
    system.post(f"/executions/{first}/resolve", {"state": "failed", "records": [9]})
    office.send(failing={2, 10})
    tab = tab_of("operator")
    concern = tab.page.get_by_role("main").get_by_text("did not succeed, and no automatic round is due")

    tab.page.goto(f"/admin/jobs/{office.job}/register")
    tab.choose_file("again.csv", as_csv(edited(ROWS, 2, amount="7.25")[:8]).encode())
    expect(tab.page.locator("#preview")).to_contain_text("7 shared, 1 changed, 0 new")
    expect(tab.page.locator("#rows-new")).to_contain_text("7.25")
    expect(tab.page.locator("#preview button.primary")).to_have_count(0)
    tab.page.get_by_role("checkbox", name="account").check()
    tab.press("Match by the ticked fields")
    expect(tab.page.locator("[data-problem]")).to_contain_text("is refused")
    tab.fill({"match": "n"})
    tab.page.keyboard.press("Enter")
    tab.press("Register only the 1 record that was not sent")
    expect(tab.page.locator("#rows-corrected").locator("del, ins")).to_have_text(["2.50", "7.25"])
    tab.expect_subtotal("1", "7.25")
    tab.press("Register 1 record")
    tab.expect_status("Registered")
    office.send()

    tab.page.goto("/admin")
    expect(concern.filter(has_text="1 record, for 10.50,")).to_be_visible()
    tab.page.goto(f"/admin/jobs/{office.job}/acceptances/1")
    expect(tab.page.locator("#corrected").get_by_role("link")).to_have_text("acceptance 2")
    tab.press("Re-register the 1 record that failed")
    tab.expect_subtotal("1", "10.50")

    office.run(debits([10]))
    tab.page.goto("/admin")
    expect(concern.filter(has_text=", for 10.50,")).to_have_count(0)
