"""Every page and its dialogs, on a phone and a laptop, in light and dark."""

import re
from itertools import product

from playwright.sync_api import expect

from centercut_web_admin.definitions.editors import EDITORS
from tests.access.departments import Department
from tests.web_admin.browser import Tab
from tests.web_admin.crawling import Markup
from tests.web_admin.looks import looks_right
from tests.web_admin.test_departments import PAGES


def addresses(department):
    """A name and an address for each route that can be opened. An empty form has less than a filled one."""
    choices = {name: [value] for name, value in department.path_parameters().items()}
    choices |= {"path": EDITORS, "action": ["drain"], "anything": ["such/page"]}
    for path in (page.replace(":path}", "}").split()[1] for page in PAGES if page.startswith("GET")):
        names = re.findall(r"{(\w+)}", path)
        for values in product(*(choices[name] for name in names)):
            given = dict(zip(names, values, strict=True))
            if given.get("path") == "triggers":
                given["name"] = f"job:{department.name}"
            if "/new/" not in path or given["path"] == "jobs":
                name = re.sub(r"\W+", "-", path.replace("{path}", given.get("path", ""))).strip("-")
                yield name, path.format(**given) + f"?field=who&value={department.name}"


def test_each_page_and_dialog_fits_a_phone_has_no_serious_fault_and_is_in_words(
    system, web, browser, receiver
):
    department, tab = Department().lay_out(system, receiver), Tab(browser, web.url)
    page, asked, raw_texts = tab.page, set(), []
    page.goto("/admin/sign-in")
    looks_right(tab, "sign-in")
    # The department's own token keeps what other tests have left off the pages.
    tab.sign_in(department.token(system))
    for name, address in dict(addresses(department)).items():
        answer = tab.context.request.get(address)
        is_page = "text/html" in answer.headers["content-type"] and (answer.ok or "anything" in name)
        if not is_page:  # A download, or a dialog, which is opened by its button below.
            continue
        page.goto(address)
        looks_right(tab, name)
        raw_texts += Markup(answer.text()).raw_texts
        for button in page.locator("[data-dialog]:enabled").all():
            if (question := button.inner_text()) not in asked:
                asked.add(question)
                button.click()
                expect(tab.dialog).to_be_visible()
                looks_right(tab, f"dialog-{question}")
                raw_texts += Markup(tab.dialog.inner_html()).raw_texts
                page.keyboard.press("Escape")
    tab.context.close()
    assert not raw_texts, raw_texts
    assert asked >= {"Resolve all", "Acknowledge", "Resume", "Run", "Delete", "New token", "Revoke"}
