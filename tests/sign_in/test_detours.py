"""Sign-ins that begin at another address than the public one, or cannot succeed."""

import webbrowser
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.cli.shell import invoke
from tests.harness.postgres import migrated_database
from tests.harness.system import CONTROL, System
from tests.harness.waiting import free_port

BEGIN = "/admin/sign-in/company"


@pytest.fixture(scope="module")
def office(postgres, company, tmp_path_factory):
    """A second replica has a public address, under another host name than its own."""
    folder, control, port = tmp_path_factory.mktemp("office"), (*CONTROL, "web-admin"), free_port()
    with System(migrated_database(postgres), folder, nodes=0, control=control, env=company.env) as system:
        system.public_url = f"http://localhost:{port}"
        env = {"CENTERCUT_PUBLIC_URL": system.public_url}
        system.pages = system.spawn("pages", "web-admin", port=port, env=env).wait_ready()
        company.trust(system.public_url)
        yield system


@pytest.fixture
def login(tmp_path, monkeypatch):
    monkeypatch.setattr("centercut_cli.commands.access.PATIENCE_S", 10)
    env = {"CENTERCUT_DIR": str(tmp_path), "CENTERCUT_TOKEN": None}
    return lambda url: invoke("login", env=env | {"CENTERCUT_URL": url}, expect=1).output


def sign_in(company, address, name):
    with httpx.Client(trust_env=False, timeout=60) as browser:
        while not address.startswith(company.url):
            address = browser.get(address).headers["location"]
        return browser.get(company.authorize(address, name), follow_redirects=True)


def test_a_sign_in_that_begins_at_another_address_moves_to_the_public_one(office, company):
    page = sign_in(company, f"{office.pages.url}{BEGIN}?next=/admin/audit", "olga")
    assert (page.status_code, page.url) == (200, f"{office.public_url}/admin/audit")


def test_a_browser_that_came_by_https_returns_by_https(office):
    answer = httpx.get(office.public_url + BEGIN, headers={"X-Forwarded-Proto": "https"}, trust_env=False)
    assert httpx.URL(answer.headers["location"]).params["redirect_uri"].startswith("https://localhost")
    assert "Secure" in answer.headers["set-cookie"]


def test_the_command_line_hears_of_a_refusal(office, company, login, monkeypatch):
    with ThreadPoolExecutor() as pool:
        monkeypatch.setattr(webbrowser, "open", lambda there: pool.submit(sign_in, company, there, "nico"))
        assert "is in no group" in login(office.pages.url)


def test_the_command_line_waits_for_no_sign_in_that_is_not_offered(system, login, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", pytest.fail)
    assert "offers no sign-in" in login(system.url)
