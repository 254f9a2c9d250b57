"""Reply rules are written as rows of a form, and tried on a reply before they are saved."""

from aiohttp import web
from playwright.sync_api import expect

from tests.harness.receiver import numbered
from tests.web_admin.looks import looks_right


def test_a_pasted_reply_is_judged_by_the_rows_as_they_are_typed(system, tab_of):
    tab = tab_of("admin")
    page, judgement = tab.page, tab.page.locator("#judgement")
    page.goto("/admin/new/online-services")
    tab.fill({"code": "ruled", "url": "http://localhost/"})
    tab.field("replies").get_by_role("button", name="Add a rule").click()
    page.get_by_label("Body of the reply").fill('{"state": "queued"}')
    expect(judgement).to_contain_text("Rule 1, then it means: choose what such a reply means")

    tab.fill({"replies.subject": "field", "replies.name": "/state", "replies.equals": "queued"})
    tab.fill({"replies.meaning": "accepted", "replies.status": "ok"})
    tab.press("Save")
    expect(tab.field("replies.0.status").locator(".fault")).to_have_text("must be a whole number")
    tab.fill({"replies.status": ""})
    expect(judgement).to_contain_text("Accepted; the result comes later")
    tab.press("Save")
    page.wait_for_url("**/admin/online-services")
    rule = {"field": "/state", "equals": "queued", "is": "accepted"}
    assert system.get("/online-services/ruled")["replies"] == [rule]


def test_an_unclear_reply_offers_the_rule_that_settles_it(system, receiver, tab_of):
    receiver.behave = lambda call: web.json_response({"error": "limit"}) if call.n == 2 else None
    job, tab = system.define(receiver.url), tab_of("admin")
    system.run(job, numbered(3))
    tab.page.goto(f"/admin/jobs/{job}/acceptances/1")
    tab.follow("Add a rule for the reply to record 2")
    tab.press("Add this rule")
    expect(tab.page.locator("#judgement h3")).to_have_text("Failed; nothing was booked")
    looks_right(tab, "reply-rules")
    tab.press("Save")
    tab.press("Resume, to finish")
    tab.confirm("Resume")
    tab.expect_wait("1 record did not succeed")
    assert len(receiver.calls) == 3
