"""A file from its upload to books that agree. The operator types no address, and uses what is offered."""

from pathlib import Path

import pytest
from aiohttp import web
from playwright.sync_api import expect

from tests.access.people import new_token
from tests.harness.receiver import APPLY_AND_CUT, reply
from tests.harness.system import CONTROL
from tests.web_admin.browser import Tab, chromium
from tests.web_admin.looks import looks_right

PAYEES = ["Ada", "Ben", "Cem", "Dai", "Eva", "Fay", "Gus"]
PAYOUTS = "ref,payee,iban,amount\n" + "".join(
    f"{n:04},{payee},{'XX' if payee == 'Cem' else 'DE'}{n},{n}500.00\n" for n, payee in enumerate(PAYEES, 1)
)
SERVICE = {"replies": [{"field": "/status", "equals": "pending", "is": "accepted"}], "capture": {"id": "/id"}}


class Bank:
    """Refuses Ben once and a wrong IBAN always, cuts the line after paying Dai, and is slow for Eva."""

    def __init__(self, receiver):
        self.receiver, self.has_funds, self.has_paid_eva = receiver, False, False
        receiver.behave = self.behave

    def behave(self, call):
        if not call.body:
            return web.json_response({"status": "paid" if self.has_paid_eva else "pending"})
        payee = call.record["payee"]
        if call.record["iban"].startswith("XX"):
            return reply(422, "BAD_IBAN")
        if payee == "Ben" and not self.has_funds:
            return reply(422, "NO_FUNDS")
        if payee == "Dai":
            return APPLY_AND_CUT
        return web.json_response({"id": payee, "status": "pending" if payee == "Eva" else "paid"})

    @property
    def paid(self):
        return [call.record for call in self.receiver.applied if call.body]

    def statement(self, returned=()):
        def status(payee):
            return (
                "back" if payee in returned else "open" if payee == "Eva" and not self.has_paid_eva else "ok"
            )

        rows = (f"{one['ref']},{one['amount']},{status(one['payee'])}\n" for one in self.paid)
        return ("ref,amount,state\n" + "".join(rows)).encode()


@pytest.fixture
def tab(new_system, receiver):
    own = new_system(nodes=1, control=(*CONTROL, "web-admin"))
    paid = [{"field": "/status", "equals": "paid", "is": "succeeded"}]
    follow_up = {"url": receiver.url + "/{captured:id}", "every_s": 0.05, "replies": paid}
    money = {"amount_field": "amount", "currency": "EUR", "id_field": "ref"}
    own.define(receiver.url, SERVICE | {"follow_up": follow_up}, name="Payouts", total_rounds=2, **money)
    with chromium() as browser:
        tab = Tab(browser, own.url).sign_in(new_token(own, "operator")["token"])
        yield tab
        assert (tab.errors, tab.foreign_requests) == ([], [])


def compare(tab, statement):
    tab.page.wait_for_url("**/reconcile")
    tab.fill({"status": "state", "posted": "ok", "waiting": "open", "returned": "back"})
    tab.page.keyboard.press("Tab")
    tab.choose_file("statement.csv", statement)


def find(tab, field, value):
    tab.page.get_by_label("Field").select_option(field)
    tab.page.get_by_label("Value", exact=True).fill(value)
    tab.press("Find")
    tab.page.wait_for_url("**/find?*")


def test_from_upload_to_books_that_agree(tab, receiver):
    bank, page = Bank(receiver), tab.page
    tab.follow("Choose a job")
    tab.follow("J1")
    tab.follow("Register a file")
    page.wait_for_url("**/register")
    tab.choose_file("payouts.csv", PAYOUTS.encode())
    tab.press("Register 7 records")

    # A skip by mistake is taken back.
    page.get_by_label("Record 7").check()
    tab.press("Skip")
    tab.expect_subtotal("1", "7,500.00 EUR")
    tab.confirm("Skip")
    tab.follow("Skipped")
    page.wait_for_url("**state=skipped*")
    page.get_by_label("Record 7").check()
    tab.press("Take the skip back")
    tab.confirm("Take the skip back")
    tab.press("Start sending 7 records")
    tab.expect_subtotal("7", "31,500.00 EUR")
    tab.confirm("Start")

    # The doubt is settled from the statement, whose findings outlast Back.
    tab.expect_wait("1 record (4,500.00 EUR) may or may not have been applied")
    tab.expect_wait("2 records (6,000.00 EUR) did not succeed")
    looks_right(tab, "file")
    tab.follow("Settle the 1 record in doubt")
    compare(tab, bank.statement())
    expect(page.locator('#preview [data-finding="in_doubt_listed"]')).to_have_text("1")
    looks_right(tab, "reconcile")
    tab.follow("Record 4")
    expect(page.locator("#verdict")).to_contain_text("We do not know yet")
    page.go_back()
    expect(page.locator('#last [data-finding="in_doubt_listed"]')).to_have_text("1")
    compare(tab, bank.statement())
    tab.press("Settle 1 record")
    tab.press("Resume, to finish")
    tab.confirm("Resume")

    # The late result shows by itself.
    tab.expect_status("Awaiting results")
    tab.expect_wait("No result yet for 1 record (5,500.00 EUR)")
    bank.has_paid_eva = bank.has_funds = True
    tab.press("Re-register the 2 records that failed")
    tab.confirm("Re-register")
    tab.press("Start sending 2 records")
    tab.confirm("Start")

    # No round is left for the wrong IBAN, so it goes as a correction.
    tab.expect_wait("1 record (3,500.00 EUR) did not succeed")
    expect(page.locator("#wait-failures")).to_contain_text("all the rounds that its job allows")
    with page.expect_download() as download:
        tab.follow("Download them to correct")
    tab.follow("Register a correction")
    page.wait_for_url("**/register")
    tab.choose_file("corrected.csv", Path(download.value.path()).read_bytes().replace(b"XX3", b"DE3"))
    tab.press("Register 1 record")
    tab.press("Start sending 1 record")
    tab.confirm("Start")
    tab.expect_status("Completed")
    page.get_by_role("link", name="Today").click()
    expect(page.locator("#calm")).to_be_visible()
    page.get_by_role("row", name="acceptance 1").get_by_role("link").click()
    tab.expect_wait("Nothing is left to do")
    expect(page.locator("[data-amount=succeeded]")).to_have_text("31,500.00 EUR")

    # Cem calls, and knows only the amount. Then the bank reports that Fay's payout has come back.
    find(tab, "amount", "3,500.00")
    expect(page.locator("#as-number")).to_be_visible()
    looks_right(tab, "find")
    tab.follow("Record 3")
    expect(page.locator("#verdict h2")).to_have_text("This payment went through")
    expect(page.locator("#story li > span")).to_contain_text(
        [
            *("It came in for", "did not go through. The reason is given as “BAD_IBAN”."),
            *("again, in round 2", "did not go through"),
            *("A correction changed iban from “XX3” to “DE3”.", "the service confirmed it"),
        ]
    )
    looks_right(tab, "record")
    tab.follow("Payouts, acceptance 1")
    find(tab, "ref", "6")
    tab.follow("Record 6")
    tab.press("Enter a return")
    tab.fill({"result_code": "AC04", "note": "Account closed"})
    tab.confirm("Enter the return")
    expect(page.locator("#story li").last).to_contain_text("taken back. The reason is given as “AC04”.")
    tab.follow("Open its file")
    tab.expect_wait("1 record (6,500.00 EUR) did not succeed")

    tab.follow("Reconcile")
    compare(tab, bank.statement(returned=["Fay"]))
    expect(page.locator("#preview h2").first).to_have_text("The books agree")
    tab.follow("Back to the file")
    expect(page.locator("#story li > span")).to_contain_text(
        [
            *("registered it, with 7 records (31,500.00 EUR)", "skipped 1 record", "took back the skip"),
            *("started round 1", "settled 1 record", "resumed round 1", "Round 1 ended"),
            *("re-registered 2 records as round 2", "started round 2", "Round 2 ended"),
            *("A later file corrected", "set 1 record to returned", "The books agreed"),
        ]
    )
    assert sorted(one["payee"] for one in bank.paid) == PAYEES
