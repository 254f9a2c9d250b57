"""The page that registers a file, in the browser."""

import gzip

from playwright.sync_api import expect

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
    tab.page.get_by_text("How to read the file").click()
    tab.fill({"charset": "cp949"})
    tab.page.keyboard.press("Tab")
    tab.expect_subtotal("8,000", "800.00")
    tab.press("Register 8,000 records")
    tab.expect_status("Registered")

    tab.page.goto(f"/admin/jobs/{job}/register")
    tab.choose_file("again.csv.gz", gzip.compress(large.encode()))
    expect(tab.page.locator("#preview")).to_contain_text("already registered, as acceptance 1")
    tab.press("Register 8,000 records")
    assert len(system.get(f"/jobs/{job}/acceptances")["items"]) == 1
    tab.page.get_by_label("Register them again").check()
    tab.press("Register 8,000 records")
    expect(tab.page.get_by_role("main")).to_contain_text("acceptance 2 · round 1")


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
