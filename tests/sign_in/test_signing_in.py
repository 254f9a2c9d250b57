"""People sign in at a provider that others wrote."""

import re
import stat
import webbrowser
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from joserfc.jwk import RSAKey
from playwright.sync_api import expect

from tests.access.people import bearer, new_token
from tests.approval.desk import Desk, debits
from tests.cli.shell import invoke
from tests.web_admin.browser import Tab, chromium

BEGIN = "/admin/sign-in/company"


@pytest.fixture
def visitor(office, company):
    with httpx.Client(base_url=office.url, trust_env=False, timeout=60) as client:
        yield client
    company.alter_id_token = None


def return_address(visitor, company, name="olga", **params):
    return company.authorize(visitor.get(BEGIN, params=params).headers["location"], name)


def session_of(visitor, company, name):
    return {"token": visitor.get(return_address(visitor, company, name)).cookies["centercut_token"]}


def whoami(office, token):
    return office.api.get("/whoami", headers=bearer(token))


def test_each_role_signs_in_and_out_and_two_people_release_a_file(office, company, receiver):
    desk = Desk(office, receiver)
    desk.register(debits(1, 2), by={"token": company.access_token("olga")})
    review = f"/admin{desk.path()}/review"
    with chromium() as browser:
        tab = Tab(browser, office.url)
        page = tab.page

        def sign_in(name, path):
            """The provider still knows the last person, so it shows its form only because it is told to."""
            page.goto(path)
            page.get_by_role("link", name="Sign in with your company").click()
            page.locator("input[name=name]").fill(name)
            tab.press("Go on")
            page.wait_for_url(f"{office.url}/admin**")

        def sign_out():
            (token,) = (c["value"] for c in tab.context.cookies() if c["name"] == "centercut_token")
            tab.press("Sign out")
            page.wait_for_url(f"{office.url}/admin/sign-in")
            assert whoami(office, token).status_code == 401

        # A viewer is led from the review, which shows records, to the file's page.
        for name, role, statuses in (("vic", "Viewer", [303, 403]), ("ada", "Admin", [200, 200])):
            sign_in(name, "/admin/audit")
            expect(page.locator(".sidebar footer")).to_contain_text(
                re.compile(rf"{name} \(sso:.*{role}", re.S)
            )
            answers = [page.request.get(path, max_redirects=0) for path in (review, "/admin/tokens")]
            assert [answer.status for answer in answers] == statuses
            sign_out()

        sign_in("nico", "/admin")
        expect(page.get_by_role("main")).to_contain_text("no group")
        assert page.request.get("/admin").url.startswith(f"{office.url}/admin/sign-in")

        sign_in("olga", review)
        expect(page.locator("#refusal")).to_contain_text("You registered this file")
        assert page.request.get("/admin/tokens").status == 403
        sign_out()

        sign_in("otto", review)
        expect(page.locator("#destination")).to_contain_text(receiver.url)
        expect(page.locator("#largest tbody tr").first).to_contain_text("2.10")
        tab.fill({"records": "2", "amount": "3.21"})
        tab.press("Approve")
        expect(tab.field("amount")).to_contain_text("is not the file's sum")
        tab.fill({"amount": "3,20"})
        tab.press("Approve")
        tab.press("Approve 2 records")
        expect(page.locator("#story")).to_contain_text(re.compile(r"otto \(sso:.* approved it"))

    office.wait(office.start(desk.job))
    receiver.assert_each_once([1, 2])
    trail = office.get("/audit", target=desk.path())["items"]
    maker, checker = (entry["actor"] for entry in trail if entry["action"] not in ("review", "read"))
    assert (maker[:10], checker[:10]) == ("olga (sso:", "otto (sso:")
    office.post("/tokens", {"name": checker, "role": "operator"}, expect=422)


def test_a_code_works_once_and_only_with_its_own_verifier(visitor, company):
    address = return_address(visitor, company)
    attempt = dict(visitor.cookies)
    assert visitor.get(address).status_code == 303
    visitor.cookies = attempt
    assert visitor.get(address).status_code == 403

    visitor.cookies.clear()
    asked = httpx.URL(visitor.get(BEGIN).headers["location"])
    assert asked.params["code_challenge_method"] == "S256"
    anothers = asked.copy_set_param("code_challenge", "x" * 43)
    assert "invalid_grant" in visitor.get(company.authorize(anothers, "olga")).text


def test_a_return_with_another_state_or_to_another_browser_is_refused(visitor, company):
    address = return_address(visitor, company)
    assert visitor.get(address.replace("state=", "state=x")).status_code == 403
    assert httpx.get(address, trust_env=False).status_code == 403
    assert visitor.get(address).status_code == 303


@pytest.mark.filterwarnings("ignore::joserfc.errors.SecurityWarning")
@pytest.mark.parametrize(
    ("changes", "signing"),
    [
        ({}, None),
        ({"iss": "https://other.example"}, {}),
        ({"aud": "centercut-api"}, {}),
        ({"nonce": "another"}, {}),
        ({"nonce": None}, {}),
        ({"exp": 1_700_000_000}, {}),
        ({}, {"alg": "none"}),
        ({}, {"key": RSAKey.generate_key(2048)}),
    ],
    ids=["sound", "issuer", "audience", "nonce", "no nonce", "expiry", "algorithm", "signature"],
)
def test_only_a_sound_id_token_signs_in(visitor, company, changes, signing):
    company.alter_id_token = lambda claims: company.signed(claims | changes, **signing or {})
    answer = visitor.get(return_address(visitor, company))
    expected = (303, True) if signing is None else (403, False)
    assert (answer.status_code, "centercut_token" in visitor.cookies) == expected


@pytest.mark.parametrize("elsewhere", ["https://other.example/admin", "//other.example", "/\\other.example"])
def test_nobody_is_returned_to_another_site(visitor, company, elsewhere):
    assert visitor.get(return_address(visitor, company, next=elsewhere)).headers["location"] == "/admin"


def test_access_tokens_get_their_groups_role(office, company):
    roles = {
        name: whoami(office, company.access_token(name)).json() for name in ("ada", "olga", "vic", "nico")
    }
    assert [one.get("role") or one["status"] for one in roles.values()] == [
        "admin",
        "operator",
        "viewer",
        403,
    ]
    company.calls.clear()
    token = company.access_token("olga")
    assert {whoami(office, token).status_code for _ in range(50)} == {200}
    assert company.calls == []
    assert whoami(office, company.access_token("olga", aud="centercut")).status_code == 401


def test_a_new_name_or_a_token_of_ones_own_makes_no_second_person(office, company, receiver):
    desk, ada = Desk(office, receiver), {"name": "ada", "token": company.access_token("ada")}
    desk.register(debits(1), by=ada)
    desk.approve(by={"token": company.access_token("ada", preferred_username="eve")}, expect=403)
    desk.approve(by=desk.token_made_by(ada), expect=403)
    desk.approve(by={"token": company.access_token("otto", preferred_username="ada")})


def test_a_session_ends_with_its_time_or_by_an_admin(office, company, visitor):
    olga, otto = (session_of(visitor, company, name)["token"] for name in ("olga", "otto"))
    office.call("DELETE", f"/tokens/{whoami(office, olga).json()['name']}")
    assert [whoami(office, token).status_code for token in (olga, otto)] == [401, 200]
    office.sql("UPDATE sessions SET expires_at = now()")
    assert whoami(office, otto).status_code == 401


def test_the_command_line_signs_in_and_out(office, company, visitor, tmp_path, monkeypatch):
    def browse(address):
        back = visitor.get(company.authorize(visitor.get(address).headers["location"], "ada"))
        handed_over = httpx.URL(back.headers["location"])
        assert visitor.get(handed_over).status_code == 200
        return handed_over.params["code"]

    env, visits = {"CENTERCUT_URL": office.url, "CENTERCUT_DIR": str(tmp_path), "CENTERCUT_TOKEN": None}, []
    with ThreadPoolExecutor() as pool:
        monkeypatch.setattr("centercut_cli.commands.access.PATIENCE_S", 30)
        monkeypatch.setattr(webbrowser, "open", lambda address: visits.append(pool.submit(browse, address)))
        assert "role admin" in invoke("login", env=env).output
    assert whoami(office, visits[0].result()).status_code == 401
    (file,) = (tmp_path / "sessions").iterdir()
    token = file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    invoke("tokens", env=env)
    assert "no token" in invoke("tokens", env=env | {"CENTERCUT_URL": company.url}, expect=1).output
    invoke("logout", env=env)
    assert (file.exists(), whoami(office, token).status_code) == (False, 401)


def test_with_the_provider_down_runs_tokens_and_sessions_go_on(office, company, visitor, receiver):
    desk, otto = Desk(office, receiver), session_of(visitor, company, "otto")
    too_late = return_address(visitor, company)
    company.stop()
    try:
        assert visitor.get(too_late).status_code == 503
        desk.register(debits(1, 2), by=new_token(office, "operator"))
        desk.approve(by=otto)
        office.wait(office.start(desk.job))
        assert whoami(office, company.access_token("olga")).status_code == 200
    finally:
        company.start()
    receiver.assert_each_once([1, 2])


def test_with_no_issuer_the_providers_tokens_are_strangers(system, company):
    assert whoami(system, company.access_token("ada")).status_code == 401
