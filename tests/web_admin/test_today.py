"""Today in the morning, and acknowledging, in the browser."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.attention.office import age, deadline_in, payments
from tests.harness.receiver import APPLY_AND_CUT, reply
from tests.harness.system import CONTROL
from tests.web_admin.browser import Tab, chromium

PHONE = {"width": 390, "height": 800}


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.fixture
def night(new_system, receiver):
    own = new_system(nodes=1, control=(*CONTROL, "web-admin"))
    answers = {1: reply(422, "NO_FUNDS"), 11: reply(422, "NO_FUNDS"), 21: APPLY_AND_CUT}
    receiver.behave = lambda call: answers.pop(call.n, None)
    money = {"amount_field": "amount", "currency": "EUR", "total_rounds": 2}
    old, again, doubtful, cancelled = (own.define(receiver.url, **money) for _ in range(4))
    disabled = own.define(receiver.url, enabled=False)
    slow = own.define(
        receiver.url, amount_field="amount", currency="USD", max_rate=5, deadline=deadline_in(60)
    )
    own.register(slow, payments(2000, first=100))
    running = own.start(slow)

    own.register(old, payments(3), processing_date=str(date.today() - timedelta(days=9)))
    failed = own.wait(own.start(old))["id"]
    own.sql("UPDATE executions SET ended_at = now() - interval '9 days' WHERE id = $1", failed)
    own.post(f"/executions/{own.run(again, payments(3, first=11))['id']}/reregister", {})
    age(own, again)
    own.run(doubtful, payments(3, first=21))
    own.register(disabled, payments(4), processing_date=str(date.today() - timedelta(days=1)))
    own.post(f"/executions/{own.register(cancelled, payments(6))}/cancel")
    return own, running, failed


@pytest.fixture
def browser(night):
    """Only now: once Playwright runs its event loop, this thread cannot run SQL."""
    with chromium() as launched:
        yield launched


def test_today_in_the_morning(night, browser):
    own, running, failed = night
    tab = Tab(browser, own.url).sign_in(own.token)
    page = tab.page

    def need(kind):
        return page.locator(f'#needs [data-kind="{kind}"]')

    expect(need("failed_records")).to_contain_text("1 record, for 10.50 EUR, did not succeed")
    expect(need("not_started").locator("li").filter(has_text="The job is disabled.")).to_contain_text(
        "4 records"
    )
    expect(need("not_started").locator("li").filter(has_text="round 2")).to_contain_text(
        "Nothing is due to start"
    )
    expect(need("late")).to_contain_text("At its present rate")
    expect(page.locator(f"#execution-{running} [data-forecast].alert")).to_contain_text("due")
    expect(page.locator("#cancelled")).to_contain_text("6 records, 63.00 EUR")
    expect(page.locator('[data-amount="pending"]').first).to_have_text("10.50 EUR")
    expect(page.locator('[data-amount="total"]')).to_have_text(["126.00 EUR", "21,000.00 USD"])
    expect(need("in_doubt")).to_be_visible()
    expect(need("in_doubt").get_by_role("button")).to_have_count(0)

    page.set_viewport_size(PHONE)
    assert not overflows(page)
    need("failed_records").get_by_role("button", name="Acknowledge").click()
    tab.dialog.get_by_label("Note").fill("Written off")
    tab.confirm("Acknowledge")
    expect(need("failed_records")).to_have_count(0)
    assert own.get("/audit", action="acknowledge")["items"][0]["after"]["note"] == "Written off"

    page.goto("/admin/attention")
    expect(page.locator("#needs li")).to_have_count(4)
    assert not overflows(page)
    need("late").get_by_role("link").click()
    expect(page.locator("[data-forecast]")).to_contain_text("Ends")
    page.goto(f"/admin/executions/{failed}")
    tab.follow("Open the file")
    expect(page.get_by_text("Acknowledged by root.")).to_be_visible()

    # A date that is being typed passes through other dates, and none of them loads.
    page.goto("/admin")
    page.get_by_label("Processing date").press_sequentially("07082032", delay=50)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("2032-07-08")
    assert {url.partition("day=")[2] for url in tab.requests if "day=" in url} == {"2032-07-08"}
    tab.context.close()
    assert (tab.errors, tab.foreign_requests) == ([], [])
