"""Reads pages and presses their buttons as the script does, without a browser. That is much quicker."""

import re
from html.parser import HTMLParser

import httpx

# What a program calls things: snake_case and CONSTANT_CASE, backticks, and the phrases of validators.
_RAW = re.compile(r"\b[A-Za-z]+(?:_[A-Za-z0-9]+)+\b|`|Input should|constrained-|\bNone\b(?=[.,)])")
# These hold a user's or a service's own text.
_QUOTING = {"code", "pre", "samp", "q", "option"}


class Markup(HTMLParser):
    """What a page or a dialog says and offers."""

    def __init__(self, html):
        super().__init__()
        self.words, self.links, self.buttons, self.fields, self._quoting = [], [], [], {}, 0
        self.action, self.can_confirm = None, False
        self.feed(html)
        assert not self._quoting, "A quotation is left open, so the rest of the page was not read."

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._quoting += tag in _QUOTING
        if tag == "a":
            self.links.append(attrs["href"].partition("#")[0])
        elif tag == "form":
            self.action = attrs.get("action")
        elif tag == "input" and "name" in attrs and (attrs.get("type") != "checkbox" or "required" in attrs):
            self.fields.setdefault(attrs["name"], attrs.get("value", "on"))
        elif tag == "input" and attrs.get("name") == "seq":
            self.buttons.append(("GET", f"{self._with_ticked}?ticked=true&seq={attrs['value']}"))
        elif "data-with-ticked" in attrs:
            self._with_ticked = attrs["data-dialog"]
        elif "data-dialog" in attrs:
            self.buttons.append(("GET", attrs["data-dialog"]))
        elif "data-post" in attrs and attrs["data-post"] != "/admin/sign-out":
            self.buttons.append(("POST", attrs["data-post"]))
        elif tag == "button" and "primary" in attrs.get("class", ""):
            self.can_confirm = True

    def handle_endtag(self, tag):
        self._quoting -= tag in _QUOTING

    def handle_data(self, data):
        if not self._quoting:
            self.words.append(data)

    @property
    def raw_texts(self):
        # A service's own code stands in quotation marks.
        return [text.strip() for text in self.words if _RAW.search(re.sub(r"“[A-Z_0-9]+”", "", text))]


class OvertakenError(Exception):
    """Work has moved on between a dialog and its confirmation."""


class Visitor:
    def __init__(self, url, token):
        self.http = httpx.Client(
            base_url=url, cookies={"centercut_token": token}, timeout=60, trust_env=False
        )
        # Each text that was not in words, with a page that showed it.
        self.raw_texts = {}

    def open(self, url):
        answer = self.http.get(url, follow_redirects=True)
        assert answer.status_code == 200, (url, answer.text[-600:])
        return self._read(url, answer.text)

    def press(self, method, url, fields=None):
        """The dialog that the button opens, if it opens one."""
        answer = self.http.request(method, url, data=fields, headers={"X-Centercut-Page": "1"}).json()
        if answer.get("problem", {}).get("code") == "changed":
            raise OvertakenError(url)
        assert "problem" not in answer, (method, url, answer)
        return self._read(url, answer["dialog"]) if "dialog" in answer else None

    def confirm(self, dialog):
        """With the first of each choice, each tick that it requires, and a note."""
        assert dialog.can_confirm, dialog.action
        self.press("POST", dialog.action, dialog.fields | {"note": "Checked"})

    def _read(self, url, html):
        markup = Markup(html)
        self.raw_texts |= dict.fromkeys(markup.raw_texts, url)
        return markup
