"""A record's page must never call a payment unpaid that was made, or that may have been."""

import pytest
from playwright.sync_api import expect

from centercut_web_admin.files.record_story import verdict_on
from tests.harness.receiver import reply


def test_a_correction_that_was_given_up_leads_back_to_its_original(system, receiver, tab_of):
    receiver.behave = lambda call: reply(422, "NO_FUNDS")
    job = system.define(receiver.url, id_field="n", amount_field="amount", total_rounds=2)
    system.run(job, [{"n": 1, "amount": "10.00"}])
    correction = system.register(job, [{"n": 1, "amount": "99.00"}, {"n": 2, "amount": "5.00"}])
    system.post(f"/executions/{correction}/cancel")
    receiver.behave = lambda call: None

    tab = tab_of("operator")
    page, verdict = tab.page, tab.page.locator("#verdict h2")
    page.goto(f"/admin/jobs/{job}/acceptances/1/records/1")
    expect(page.get_by_role("heading", level=1)).to_have_text("Record 1 for 10.00 Failed")
    tab.press("Re-register")
    tab.confirm("Re-register")
    tab.expect_status("Re-registered")
    tab.press("Start sending 1 record")
    tab.confirm("Start")
    tab.expect_status("Completed")

    for acceptance_no in (1, 2):
        page.goto(f"/admin/jobs/{job}/acceptances/{acceptance_no}/records/1")
        expect(verdict).to_have_text("This payment went through")
        expect(page.get_by_role("heading", level=1)).to_have_text("Record 1 for 10.00 Succeeded")
        expect(page.locator("#story")).to_contain_text("It was given up later")
        expect(page.locator("#story li").last).to_contain_text("the service confirmed it")
    page.goto(f"/admin/jobs/{job}/acceptances/2/records/2")
    expect(verdict).to_have_text("This payment was not sent")


@pytest.mark.parametrize("state", ["pending", "failed", "held", "skipped", "cancelled"])
def test_what_the_database_may_have_forgotten_is_not_called_unpaid(state):
    assert verdict_on(state, needs_reconciling=True) == verdict_on("in_doubt", needs_reconciling=False)
