"""The page that registers a file, in the browser."""

import gzip
import os
import time

from playwright.sync_api import expect

from tests.repeats.office import Office, as_csv, debits, edited
from tests.web_admin.looks import looks_right

LARGE = "12345678901234567.89"


def test_a_file_is_refused_with_its_cause_and_registered_twice_only_on_purpose(system, tab_of):
    job = system.define("http://localhost/", amount_field="amount")
    tab = tab_of("operator")
    tab.page.goto(f"/admin/jobs/{job}/register")
    tab.choose_file("debits.csv", b"n;amount\n1;5\n2;five\n")
    expect(tab.page.locator("[data-problem]")).to_contain_text("'five' is not a number")

    # Past the limit that every other body has.
    large = "name,amount\n" + "".join(f"김민수 {n:0200},0.10\n" for n in range(8000))
    tab.choose_file("DEBITS.CSV", large.encode("cp949"))
    expect(tab.page.locator("[data-problem]")).to_contain_text("charset")
    tab.fill({"charset": "cp949"})
    tab.page.keyboard.press("Tab")
    tab.expect_subtotal("8,000", "800.00")
    tab.press("Register 8,000 records")
    tab.expect_status("Registered")

    tab.page.goto(f"/admin/jobs/{job}/register")
    tab.choose_file("again.csv.gz", gzip.compress(large.encode()))
    expect(tab.page.locator("#refusal")).to_contain_text("already registered, as acceptance 1")
    expect(tab.page.locator("#preview").get_by_role("button")).to_have_count(0)
    tab.page.get_by_text("meant to be made a second time").click()
    tab.press("Register all 8,000 records, for 800.00")
    assert len(system.get(f"/jobs/{job}/acceptances")["items"]) == 1
    tab.page.get_by_label("Register them again").check()
    tab.press("Register all 8,000 records, for 800.00")
    tab.page.wait_for_url("**/acceptances/2")


def test_a_typed_total_costs_no_click_and_a_file_that_was_saved_again_is_not_sent(system, tab_of, tmp_path):
    job = system.define("http://localhost/", amount_field="amount", approval=True, auto_execution="all_day")
    tab, file = tab_of("operator"), tmp_path / "debits.csv"
    picker, problem = tab.page.get_by_label("File", exact=True), tab.page.locator("[data-problem]")
    tab.page.goto(f"/admin/jobs/{job}/register")
    file.write_text("reference,amount\nD7,5\nD3,6\n")
    picker.set_input_files(file)
    expect(tab.page.locator("#preview")).to_contain_text("It then waits for approval")
    expect(tab.page.locator("#proposed-ids")).to_contain_text("the same reference")
    file.write_text("reference,amount\nD7,5\nD3,60\n")
    os.utime(file, (0, time.time() + 60))
    tab.press("Register 2 records")
    expect(problem).to_contain_text("saved again")

    picker.set_input_files([])
    picker.set_input_files(file)
    tab.expect_subtotal("2", "65")
    tab.fill({"expect_amount": "11"})
    tab.press("Register 2 records")
    expect(problem).to_contain_text("This file is refused")
    assert system.get(f"/jobs/{job}/acceptances")["items"] == []

    tab.fill({"expect_amount": "65"})
    tab.page.keyboard.press("Tab")
    tab.expect_subtotal("2", "65")
    tab.fill({"expect_records": "2"})
    tab.page.get_by_role("button", name="Register 2 records").click(delay=300)
    tab.page.wait_for_url("**/acceptances/1")


def test_a_changed_copy_is_shown_row_by_row(system, receiver, tab_of):
    office, rows = Office(system, receiver), debits(range(11, 21))
    office.run(rows, failing={12})
    again = edited(edited(rows, 12, amount="1.25"), 13, amount="99.00") + debits([30])
    tab = tab_of("operator")
    tab.page.goto(f"/admin/jobs/{office.job}/register")
    tab.choose_file("again.csv", as_csv(again).encode())
    expect(tab.page.locator("#refusal")).to_be_visible()
    looks_right(tab, "repeated-file")
    tab.press("Match by n")
    expect(tab.page.locator("#refusal")).to_contain_text("9 shared, 1 failed or given up there, 1 new.")
    tab.press("Register only the 2 records that were not sent")
    tab.expect_subtotal("2", "31.75")
    headings = ["Changed after sending 1", "Corrected 1", "New 1", "Sent 8"]
    expect(tab.page.locator(".rows h2")).to_have_text(headings)
    expect(tab.page.locator(".rows").locator("del, ins")).to_have_text(["13.50", "99.00", "12.50", "1.25"])
    looks_right(tab, "rows")
    tab.press("Register 2 records")
    tab.page.wait_for_url("**/acceptances/2")
    assert system.get(f"/jobs/{office.job}/acceptances/2")["amount"] == "31.75"


def test_a_file_can_be_dropped_on_the_page(system, tab_of):
    tab = tab_of("operator")
    tab.page.goto(f"/admin/jobs/{system.define('http://localhost/')}/register")
    files = tab.page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "records.jsonl"));
            return transfer;
        }""",
        f'{{"a": {LARGE}, "b": [1.10]}}\n',
    )
    tab.page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})
    expect(tab.page.locator("#preview td")).to_have_text([LARGE, "[1.10]"])
