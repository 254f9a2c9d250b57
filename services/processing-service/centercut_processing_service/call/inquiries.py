"""Asks the online service whether it has a record, and decides what the answer proves."""

import random
import string
import uuid
from collections.abc import Awaitable, Callable

import msgspec

from centercut_processing_service.call.transport import Exchange
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats.placeholders import RecordField, parse, placeholders_in
from centercut_shared.replies.content import Json, Page, Reply
from centercut_shared.replies.judge import Judge
from centercut_shared.replies.rules import SUCCESSFUL, Matcher
from centercut_shared.requests.template import Surroundings, Template, Values, as_text, pieces_of

# A made-up value may happen to be a real record's.
_TRIES_PER_PLACEHOLDER = 3

Ask = Callable[[Values], Awaitable[Exchange]]


class Inquiries:
    def __init__(self, service: OnlineService, judge: Judge, around: Surroundings) -> None:
        assert service.inquiry_url is not None
        self._judge = judge
        self._success_codes = service.success_codes
        found = service.inquiry_found
        self._found = Matcher(found) if found else None
        self._equals = [
            Template(pieces_of(parse(value), as_text, around), "inquiry_found")
            for value in (found and found.values) or ()
        ]
        # The placeholders for which the URL has yet to show that it can say no.
        self._unproven = [
            part.name if isinstance(part, RecordField) else None
            for part in placeholders_in(service.inquiry_url)
        ]

    async def objection(self, reply: Reply, values: Values, ask: Ask) -> str | None:
        """Why the reply does not prove that the record was applied; None if it does."""
        if self._found:
            wanted = [template.fill(values).decode() for template in self._equals]
            is_found = reply.status in (self._found.statuses or SUCCESSFUL) and self._found.matches(
                reply, wanted
            )
            return None if is_found and not _is_empty(reply) else "it does not match inquiry_found"
        # A service may keep a record that it has refused, and show it with that state.
        if reply.status == 200 and (rule := self._judge.rule_for(reply)) and rule.meaning != "succeeded":
            return "a rule of replies says that this is no success; see inquiry_found"
        if not self._says_yes(reply):
            return "it does not show the record"
        # Tried on a record that gets a yes: about any other, the rest of the URL would bring the no.
        for name in list(self._unproven):
            if not await self._can_say_no(name, values, ask):
                shown = "idempotency_key" if name is None else name
                return f"the URL does not say no to a made-up {shown}; add inquiry_found"
            self._unproven = [other for other in self._unproven if other != name]
        return None

    async def _can_say_no(self, name: str | None, values: Values, ask: Ask) -> bool:
        for attempt in range(_TRIES_PER_PLACEHOLDER):
            real = bytes(values[name])
            other = _made_up_key(real) if name is None else _made_up(real, may_grow=attempt > 0)
            answer = await ask({**values, name: other})
            # Any other status may be about the made-up value's form, or about the service's state.
            if (
                isinstance(answer, Reply)
                and answer.status in (200, 204, 404, 410)
                and not self._says_yes(answer)
                # A gateway's sign-in page says nothing of the service.
                and not (answer.status == 200 and isinstance(answer.content, Page))
            ):
                return True
        return False

    def _says_yes(self, reply: Reply) -> bool:
        if reply.status != 200 or _is_empty(reply) or self._judge.signs.in_reply(reply):
            return False
        code = self._judge.code_in(reply)
        return not self._success_codes or code is None or code in self._success_codes


def _is_empty(reply: Reply) -> bool:
    return isinstance(reply.content, Json) and not reply.content.root


def _made_up(value: bytes, *, may_grow: bool) -> bytes:
    """Of the same shape, or the URL's route might say no in place of the service. A prefix is kept."""
    if value.isdigit() and may_grow and len(value) < 9:  # Every small number may be taken.
        return b"%d" % random.randrange(10**8, 10**9)
    text = as_text(value).decode()
    has_digits = any(character in string.digits for character in text)
    alphabets = (
        ["123456789", string.digits] if has_digits else [string.ascii_lowercase, string.ascii_uppercase]
    )

    def other(character: str) -> str:
        alphabet = next((alphabet for alphabet in alphabets if character in alphabet), None)
        return random.choice(alphabet.replace(character, "")) if alphabet else character

    made_up = "".join(map(other, text))
    return msgspec.json.encode(made_up if made_up != text else f"{text}x")


def _made_up_key(key: bytes) -> bytes:
    """Its first eight characters are random in either form of key."""
    return b'"%b%b' % (uuid.uuid4().hex[:8].encode(), key[9:])
