"""What is kept of a reply: its text, its code and the captured values, each cut and free of secrets."""

from collections.abc import Callable

import msgspec

from centercut_shared.contracts.job import stored_code
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.replies.content import Broken, Form, Number, Reply, path_of

MAX_RESPONSE_BYTES = 4096
# A rule that is added later can find a field only in a whole document. Few are kept: a run stops after 20.
MAX_UNCLEAR_RESPONSE_BYTES = 64 * 1024
MAX_CODE_LENGTH = 100
_write_json = msgspec.json.Encoder().encode
_read_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Keeper:
    def __init__(self, service: OnlineService, scrub: Callable[[str], str]) -> None:
        self._scrub = scrub
        self.captures = [(name, path_of(pointer)) for name, pointer in service.capture.items()]

    def reply(self, reply: Reply, *, to_judge_again: bool = False) -> str:
        most_bytes = MAX_UNCLEAR_RESPONSE_BYTES if to_judge_again else MAX_RESPONSE_BYTES
        return self.text(reply.body.decode(errors="replace"), most_bytes)

    def text(self, text: str, most_bytes: int = MAX_RESPONSE_BYTES) -> str:
        text = self._scrub(text)
        if "\0" in text:
            # In UTF-16, one stands between each two letters of a secret.
            joined = text.replace("\0", "")
            text = blanked if (blanked := self._scrub(joined)) != joined else text.replace("\0", "\ufffd")
        if len(text) * 4 > most_bytes or not text.isascii():
            # A value read from JSON may hold a lone surrogate.
            cut = text[:most_bytes].encode(errors="replace")[:most_bytes]
            return cut.decode(errors="ignore")
        return text

    def code(self, code: str) -> str:
        return stored_code(self.text(code)[:MAX_CODE_LENGTH])

    def captured(self, reply: Reply) -> str | None:
        """A JSON object of the texts, numbers and booleans that were found."""
        found: dict[str, object] = {}
        for name, path in self.captures:
            value = reply.content.at(path)
            if isinstance(value, Number):
                text = self.text(str(value))
                found[name] = msgspec.Raw(text) if text == value else text
            elif isinstance(value, str):
                found[name] = self.text(value)
            elif isinstance(value, bool):
                found[name] = value
        return _write_json(found).decode() if found else None

    def captured_besides(self, reply: Reply, earlier: str | None) -> str | None:
        """The earlier values with those that only this reply has; None if it has no such."""
        if not (found := self.captured(reply)) or found == earlier:
            return None
        return _write_json(_read_members(found) | _read_members(earlier or "{}")).decode()


def stored_reply(status: int, response: str) -> Reply:
    """A reply as far as it was kept. One that may have been cut is read only if it is a whole document."""
    body = response.encode()
    # A cut falls between two characters, of up to four bytes.
    may_be_cut = any(0 <= most - len(body) < 4 for most in (MAX_RESPONSE_BYTES, MAX_UNCLEAR_RESPONSE_BYTES))
    reply = Reply(status, body)
    is_sure = not may_be_cut or (reply.content.has_fields and not isinstance(reply.content, Form))
    return reply if is_sure else Reply(status, body, {}, "", Broken())
