"""Headless Chromium, with a record of all that a page must not do."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.web_admin.chromium import find_chromium

LAPTOP = {"width": 1366, "height": 800}
PATIENCE_MS = 60_000
QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


class Tab:
    def __init__(self, browser, url):
        self.url = url
        self.context = browser.new_context(base_url=url, viewport=LAPTOP)
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.errors, self.requests = [], []
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda line: self.errors.append(line.text) if line.type == "error" else None)

    @property
    def foreign_requests(self):
        # The browser draws its own date picker's icon from a data: URL.
        return [url for url in self.requests if not url.startswith((f"{self.url}/", "data:"))]

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def sign_in(self, token):
        self.page.goto("/")
        self.page.get_by_label("Token").fill(token)
        self.press("Sign in")
        self.page.wait_for_url(f"{self.url}/admin")
        return self

    def press(self, name):
        button = self.page.get_by_role("button", name=name, exact=True)
        button.wait_for()
        self.page.wait_for_load_state()  # A new page shows its buttons before its script listens.
        button.click()

    def follow(self, name):
        self.page.get_by_role("main").get_by_role("link", name=name).first.click()

    def confirm(self, name):
        self.dialog.get_by_role("button", name=name, exact=True).click()
        expect(self.dialog).to_be_hidden()

    def field(self, path):
        return self.page.locator(f'[data-field="{path}"]')

    def fill(self, values):
        for path, value in values.items():
            control = self.page.locator(f'[name="{path}"]')
            is_choice = control.evaluate("control => control.tagName") == "SELECT"
            control.select_option(value) if is_choice else control.fill(value)

    def choose_file(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.wait_for_load_state()
        self.page.get_by_label("File", exact=True).set_input_files(file)

    def expect_wait(self, title):
        """One of the things that a file's page says it waits for."""
        expect(self.page.locator(".next h2").filter(has_text=title)).to_be_visible()

    def expect_status(self, text):
        expect(self.page.locator("#status")).to_have_text(text)

    def expect_subtotal(self, records, amount):
        expect(self.page.locator("[data-subtotal]")).to_have_text([records, amount])
