import pytest

from tests.access.people import new_token
from tests.web_admin.browser import Tab, chromium
from tests.web_admin.replica import web_admin_for


@pytest.fixture(scope="session")
def web(system):
    """A process of its own, whose root token is wrong: it can only get anywhere with its users' tokens."""
    with web_admin_for(system, CENTERCUT_TOKEN="not-the-root-token") as process:
        yield process


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab_of(system, web, browser):
    """Signs in with a new token of that role. Every test also fails for a console error or a foreign host."""
    tabs = []

    def sign_in(role):
        tabs.append(tab := Tab(browser, web.url))
        tab.user = new_token(system, role)
        return tab.sign_in(tab.user["token"])

    yield sign_in
    for tab in tabs:
        tab.context.close()
        assert (tab.errors, tab.foreign_requests) == ([], [])
