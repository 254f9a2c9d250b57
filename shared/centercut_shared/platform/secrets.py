"""Secrets come from the process's environment, and are blanked out of whatever is stored."""

import os
import re
from base64 import b64encode
from urllib.parse import quote

from centercut_shared.formats.placeholders import SECRET

# Access tokens come and go; replies echo only recent ones.
_MOST_REMEMBERED = 4
# A shorter value is no credential, and blanking it would garble replies and error codes.
_SHORTEST_SECRET = 4
_BACKSLASH = r"(?:\\|%5c)"
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


class MissingSecret(Exception):
    pass


class Secrets:
    def __init__(self) -> None:
        self._fixed: set[str] = set()
        self._tokens: list[str] = []
        self._pattern: re.Pattern[str] | None = None

    def read(self, variable: str) -> str:
        # A secret made from a file usually ends in a newline, which no header can carry.
        value = os.environ.get(variable, "").strip()
        if not value or not value.isprintable():
            raise MissingSecret(f"{variable} is not set to one line of text")
        self.add(value)
        return value

    def fill(self, text: str) -> str:
        return SECRET.sub(lambda match: self.read(match[1]), text)

    def fill_url(self, url: str) -> str:
        return SECRET.sub(lambda match: quote(self.read(match[1]), safe=""), url)

    def add(self, value: str) -> None:
        if value not in self._fixed:
            self._fixed.add(value)
            self._compile()

    def add_basic(self, user: str, password: str) -> None:
        """As they travel in Basic authentication."""
        self.add(b64encode(f"{user}:{password}".encode()).decode())

    def add_token(self, token: str) -> None:
        self._tokens = [*self._tokens[-_MOST_REMEMBERED:], token]
        self._compile()

    def scrub(self, text: str) -> str:
        return self._pattern.sub("[secret]", text) if self._pattern else text

    def _compile(self) -> None:
        values = {*self._fixed, *self._tokens}
        # Of "Bearer abc", a reply may echo the credential alone.
        values |= {value.rpartition(" ")[2] for value in values if re.match(r"(?i)(bearer|basic) ", value)}
        longest_first = sorted((v for v in values if len(v) >= _SHORTEST_SECRET), key=len, reverse=True)
        if longest_first:
            self._pattern = re.compile("|".join("".join(map(_any_spelling, v)) for v in longest_first))


def _any_spelling(character: str) -> str:
    """JSON, URL and XML encoders each escape their own choice of characters, and an echo does it twice."""
    if character.isascii() and character.isalnum():
        return character
    code, utf16 = ord(character), character.encode("utf-16-be").hex(" ", 2).split()
    references = filter(None, (f"(?:#|%23)(?:0*{code}|x0*{code:x})", _ENTITIES.get(character)))
    spellings = [
        "".join(f"{_BACKSLASH}{{1,2}}u{unit}" for unit in utf16),
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        rf"(?:&|\\u0026|%26)(?:amp;)?(?:{'|'.join(references)})(?:;|%3b)",
        *([r"\+", "%2b"] if character == " " else []),
        re.escape(character),
    ]
    return f"(?i:{_BACKSLASH}{{0,3}}(?:{'|'.join(spellings)}))"
