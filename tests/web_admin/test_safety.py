"""The session, other sites, roles, and markup in users' text."""

import html
import re
from contextlib import contextmanager

import httpx
import pytest
from aiohttp import web as aiohttp
from playwright.sync_api import expect

from tests.access import marked
from tests.access.people import new_token
from tests.access.roles import LEAST_ROLE, routes_of
from tests.harness.receiver import numbered
from tests.harness.waiting import free_port
from tests.web_admin.replica import web_admin_for

FROM_OUR_SCRIPT = {"X-Centercut-Page": "1"}
OPEN = {
    "GET /",
    "GET /admin/static/{name}",
    "GET /admin/sign-in",
    "GET /admin/sign-in/company",
    "GET /admin/sign-in/callback",
    "POST /admin/sign-in",
    "POST /admin/sign-out",
}
MARKUP = """"'><img src=x onerror=alert(1)><b>{{ 7 * 7 }}</b>&amp;"""


@contextmanager
def session(web, token=None):
    with httpx.Client(base_url=web.url, timeout=60, trust_env=False) as client:
        if token:
            assert client.post("/admin/sign-in", data={"token": token}, headers=FROM_OUR_SCRIPT).json()["go"]
        yield client


@pytest.fixture
def pages(system):
    """(method, URL) of every route of Web Admin that needs a token, about things that exist."""
    job = system.define("http://localhost/")
    names = {
        "job_id": job,
        "name": job,
        "acceptance_no": 1,
        "seq": 1,
        "item_id": 1,
        "path": "jobs",
        "run_id": 2**31,
        "action": "drain",
        "anything:path": "a/b/c",
    }
    names["execution_id"] = system.register(job, numbered(1))
    routes = [route.split() for route in routes_of(["web-admin"]) - set(LEAST_ROLE) - OPEN]
    return [(method, re.sub(r"\{(.+?)\}", lambda m: str(names[m[1]]), path)) for method, path in routes]


def test_no_page_answers_without_a_session(web, pages):
    with session(web) as client:
        for method, url in pages:
            assert client.request(method, url, headers=FROM_OUR_SCRIPT).json()["signed_out"], url
        assert (
            client.get("/admin/jobs?q=a").headers["location"] == "/admin/sign-in?next=%2Fadmin%2Fjobs%3Fq%3Da"
        )


def test_a_viewer_changes_nothing(system, web, pages):
    viewer = new_token(system, "viewer")
    with session(web, viewer["token"]) as client:
        for url in [url for method, url in pages if method == "POST"]:
            answer = client.post(
                url,
                params={"target": "job:X", "field": "n", "value": "1"},
                data={"threads": 1},
                headers=FROM_OUR_SCRIPT,
            )
            assert answer.json()["problem"]["status"] == 403, (url, answer.text)
    assert system.get("/audit", actor=viewer["name"])["items"] == []


def test_a_change_is_taken_only_from_our_own_script(system, web, pages):
    with session(web, new_token(system, "admin")["token"]) as client:
        for url in ["/admin/sign-in", "/admin/sign-out", *(url for method, url in pages if method == "POST")]:
            for headers in ({}, FROM_OUR_SCRIPT | {"Sec-Fetch-Site": "same-site"}):
                assert client.post(url, headers=headers).status_code == 403, url


def test_a_page_on_another_port_can_neither_act_nor_read(system, receiver, tab_of):
    execution_id = system.register(system.define("http://localhost/"), numbered(1))
    tab = tab_of("operator")
    cancel = f"{tab.url}/admin/executions/{execution_id}/cancel"
    form = f'<form method="post" action="{cancel}"><button>Go</button></form>'
    receiver.behave = lambda call: aiohttp.Response(text=form, content_type="text/html")
    other = tab.context.new_page()
    other.goto(f"http://127.0.0.1:{receiver.port}/")
    attempt = """([url, options]) =>
        fetch(url, {credentials: "include", ...options}).then(() => "read", () => "refused")"""
    assert other.evaluate(attempt, [cancel, {"method": "POST", "headers": FROM_OUR_SCRIPT}]) == "refused"
    assert other.evaluate(attempt, [f"{tab.url}/admin", {}]) == "refused"
    other.get_by_role("button").click()
    expect(other.locator("body")).to_contain_text("only from Web Admin's own pages")
    assert system.execution(execution_id)["status"] == "registered"
    tab.requests.clear()


def test_the_token_is_kept_from_scripts_and_the_api_takes_no_cookie(system, web, tab_of):
    tab = tab_of("admin")
    (cookie,) = tab.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Strict", "/admin")
    readable = "document.cookie + JSON.stringify([localStorage, sessionStorage]) + document.body.outerHTML"
    assert tab.user["token"] not in tab.page.evaluate(readable)
    as_cookie = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert httpx.get(f"{system.url}/whoami", headers=as_cookie).status_code == 401
    tab.press("Sign out")
    tab.page.wait_for_url("**/sign-in")
    assert tab.context.cookies() == []


def test_signing_in(system, web):
    def sign_in(token=system.token, origin=web.url, **more):
        with session(web) as client:
            headers = FROM_OUR_SCRIPT | {"Origin": origin}
            return client.post("/admin/sign-in", data={"token": token, **more}, headers=headers)

    assert "Secure" in sign_in(origin="https://centercut.example").headers["set-cookie"]
    assert "Secure" not in sign_in(f" {system.token}\n").headers["set-cookie"]
    for wrong in ("", "wrong", "not-the-root-token", "토큰", "a\r\nb"):
        answer = sign_in(wrong)
        assert (answer.json()["problem"]["status"], answer.headers.get("set-cookie")) == (401, None)
    assert sign_in(next="/admin/jobs?q=a").json()["go"] == "/admin/jobs?q=a"
    for elsewhere in (
        "//other.example/admin",
        "https://other.example",
        "javascript:1",
        "/admin@other.example",
    ):
        assert sign_in(next=elsewhere).json()["go"] == "/admin"


def test_no_page_shows_a_viewer_a_record(system, web, receiver):
    names = marked.lay_out(system, receiver)
    execution = f"/admin/executions/{names['execution_id']}"
    file = f"/admin/jobs/{names['job_id']}/acceptances/1"
    urls = [
        *("/admin", "/admin/audit", "/admin/runs", "/admin/triggers", "/admin/executions", "/admin/nodes"),
        *(f"/admin/{kind}" for kind in ("jobs", "online-services", "dtos", "batch-jobs", "chains")),
        *(f"/admin/{path}".format(**names) for path in ("runs/{run_id}", "chains/{name}", "jobs/{job_id}")),
        *(f"/admin/edit/online-services/{names['code']}", execution),
        *(f"{file}?state={state}" for state in ("failed", "in_doubt", "held")),
        *(f"{execution}/download", f"{file}/records/1", f"{file}/records/2", f"{file}/reconcile"),
    ]
    for role, marks in {"viewer": set(), "operator": marked.FOR_OPERATORS}.items():
        with session(web, new_token(system, role)["token"]) as client:
            answers = [client.get(url) for url in urls]
        assert [answer.status_code for answer in answers] == [200] * 19 + [200 if marks else 403] * 4
        assert marked.marks_in("".join(answer.text for answer in answers)) == marks


def test_markup_shows_as_text(system, receiver, tab_of):
    codes = [MARKUP, "OTHER"]  # With two, each has a button of its own.
    receiver.behave = lambda call: aiohttp.json_response({"code": codes.pop(0), "why": MARKUP}, status=422)
    job = system.define(receiver.url, name=MARKUP, description=MARKUP, lv2=MARKUP, total_rounds=2, threads=1)
    system.run(job, [{MARKUP: MARKUP}, {MARKUP: "other"}])
    file = f"/admin/jobs/{job}/acceptances/1"
    tab = tab_of("admin")

    def shows_text(part):
        expect(part).to_contain_text(MARKUP)
        assert part.locator("img, b").count() == 0

    urls = [
        "/admin",
        "/admin/executions",
        f"/admin/jobs?q={job}",
        f"/admin/jobs/{job}",
        f"/admin/edit/jobs/{job}",
    ]
    for url in (*urls, f"/admin/audit?target=jobs/{job}", f"{file}/records/1", file):
        policy = tab.page.goto(url).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        shows_text(tab.page.get_by_role("main"))
    for part in (".record dt", ".record dd", ".reason code"):
        shows_text(tab.page.locator(f"#record-1 {part}"))
    expect(tab.page.locator("#record-1 .reply")).to_contain_text("<img src=x onerror=alert(1)>")

    tab.page.get_by_role("button", name="Re-register 1 with").filter(has_not_text="OTHER").click()
    shows_text(tab.dialog)
    tab.confirm("Re-register")
    tab.expect_status("Re-registered")

    system.redefine(f"/jobs/{job}", amount_field="amount")
    tab.page.goto(f"/admin/jobs/{job}/register")
    cell = '"' + MARKUP.replace('"', '""') + '"'
    tab.choose_file(f"{MARKUP}.csv", f"{cell},amount\n{cell},1\n".encode())
    for part in (".drop", "#preview thead", "#preview tbody"):
        shows_text(tab.page.locator(part))
    tab.choose_file("a.csv", b"amount\n<b>1</b>\n")
    expect(tab.page.locator("[data-problem]")).to_contain_text("<b>1</b>")


@pytest.mark.parametrize(
    "url",
    [
        *("?day=yesterday", "?day=9999-12-31", "/executions/x", "/executions?status=x", "/executions/0"),
        *(
            "/audit?since=x",
            "/audit?actor=%00",
            "/edit/jobs/%2e%2e",
            "/edit/x/y",
            "/a/b/c",
        ),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(system, web, url):
    with session(web, system.token) as client:
        answer = client.get(f"/admin{url}")
    assert answer.status_code in (404, 422)
    assert "Back to Today" in answer.text


def test_a_filter_that_can_name_nothing_matches_nothing(system, web):
    with session(web, system.token) as client:
        answer = client.get("/admin/runs?target=%00")
    assert (answer.status_code, "No run matches" in answer.text) == (200, True)


def test_an_outage_of_the_api_is_named_as_one(system):
    with web_admin_for(system, CENTERCUT_URL=f"http://127.0.0.1:{free_port()}") as cut_off:
        answer = httpx.get(f"{cut_off.url}/admin", headers={"Cookie": "centercut_token=any"}, timeout=60)
    assert answer.status_code == 503
    assert "centercut's API did not answer" in html.unescape(answer.text)
