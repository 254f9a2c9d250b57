"""Every page, dialog and form of Web Admin, for a token of one department beside another."""

import re
from itertools import product

import httpx
from playwright.sync_api import expect

from centercut_cli.local.serve import ServiceName
from centercut_web_admin.definitions.editors import EDITORS
from tests.access.departments import NO_ROW, Department
from tests.access.people import new_token
from tests.access.roles import routes_of
from tests.web_admin.browser import Tab

PAGES = sorted(
    route for route in routes_of([ServiceName.WEB_ADMIN]) if " /admin" in route and "/sign-" not in route
)
# What differs from one look to the next: idempotency keys and times.
_FLEETING = re.compile(r'name=\\?"key\\?" value=\\?"[^"]*|\d\d:\d\d(:\d\d)?')


def walk(web, token, aim):
    """Each page's answer to a call that names the things of `aim`."""
    choices = {name: [value] for name, value in aim.path_parameters().items()}
    choices |= {"path": EDITORS, "action": ["drain", "forget"], "anything": ["else"]}
    query = {"state": "failed", "seq": 2, "field": "who", "value": aim.name, "target": f"chain:{aim.name}"}
    answers = {}
    with httpx.Client(base_url=web.url, cookies={"centercut_token": token}, timeout=60) as browser:
        for page in PAGES:
            method, path = page.replace(":path}", "}").split()
            names = re.findall(r"{(\w+)}", path)
            for values in product(*(choices[name] for name in names)):
                given = dict(zip(names, values, strict=True))
                answer = browser.request(
                    method,
                    path.format(**given),
                    params=query if names or method == "POST" else None,
                    headers={"X-Centercut-Page": "1"} if method == "POST" else None,
                )
                text = _FLEETING.sub("", answer.text)
                for name in {"execution_id", "run_id", "item_id"}.intersection(names):
                    text = re.sub(rf"(?<=[a-z][ /]){given[name]}\b(?=[./%?])", str(NO_ROW), text)
                answers[page, given.get("path"), given.get("action")] = answer.status_code, text
    return answers


def test_no_page_shows_or_changes_anything_of_another_department(system, web, receiver):
    own, other = Department().define(system, receiver), Department()
    made = new_token(system, "admin", lv2=[own.name])
    without_the_other = walk(web, made["token"], other)
    other.lay_out(system, receiver)
    entries = system.get("/audit", actor=made["name"])["items"]

    assert walk(web, made["token"], other) == without_the_other
    assert max(status for status, _ in without_the_other.values()) < 500
    assert {
        entry["target"] for entry in system.get("/audit", actor=made["name"])["items"][len(entries) :]
    } == set()
    with httpx.Client(base_url=web.url, cookies={"centercut_token": made["token"]}) as stranger:
        # Its own service's form can show and judge a stored reply, but not the other's.
        form, number = f"/admin/edit/online-services/{own.name}", other.execution_id
        assert stranger.get(form, params={"execution": number, "seq": 2}).status_code == 404
        url, headers = f"/admin/judge-reply?name={own.name}", {"X-Centercut-Page": "1"}
        of_other, of_none = (
            stranger.post(url, data={"execution_id": one, "seq": 2}, headers=headers).json()["problem"]
            for one in (number, NO_ROW)
        )
        assert of_other["detail"] == of_none["detail"].replace(str(NO_ROW), str(number))
        assert "execution" in of_other["detail"].casefold()
    with httpx.Client(base_url=web.url, cookies={"centercut_token": other.token(system)}) as owner:
        for page in (
            "",
            "/jobs",
            "/executions",
            "/attention",
            "/runs",
            "/audit",
            f"/executions/{other.execution_id}",
            f"/jobs/{other.name}/acceptances/1",
            f"/jobs/{other.name}/acceptances/1/records/1",
        ):
            assert other.name in owner.get(f"/admin{page}").raise_for_status().text


def test_a_limited_admin_makes_a_token_and_erases_a_person(system, web, browser, receiver):
    own = Department().define(system, receiver)
    execution = system.run(own.name, [{"n": 1, "who": "Kim"}, {"n": 2, "who": "Lee"}])["id"]
    tab = Tab(browser, web.url).sign_in(own.token(system))
    tab.page.goto("/admin/tokens")
    tab.press("New token")
    expect(tab.page.get_by_role("dialog")).to_contain_text("one pair of eyes")
    tab.fill({"name": own.name})
    tab.press("Create")
    expect(tab.page.get_by_role("dialog")).to_contain_text("cc_")
    tab.page.reload()
    expect(tab.page.locator(f"#token-{own.name} td").nth(2)).to_have_text(own.name)

    tab.page.goto(f"/admin/jobs/{own.name}/find?field=who&value=Kim")
    tab.press("Erase this person")
    tab.press("Erase 1 record")
    expect(tab.page.get_by_role("status")).to_contain_text("Erased 1 record")
    assert [line["record"] for line in system.export(execution)] == [{}, {"n": 2, "who": "Lee"}]
    tab.context.close()
    assert tab.errors == []
