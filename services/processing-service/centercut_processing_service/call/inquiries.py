"""Asks the online service about a record: whether it has one that is in doubt, or how an accepted one ended.

A `Question` is the call, made from `inquiry_url` or from `follow_up`. It changes nothing at the service, so
it needs no mark, and may be asked any number of times.
"""

import random
import string
import uuid
from collections.abc import Awaitable, Callable

import msgspec

from centercut_processing_service.call.transport import Exchange, NoConnection
from centercut_shared.contracts.online_service import CAPTURED, OnlineService
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.replies import Verdict
from centercut_shared.formats.placeholders import IdempotencyKey, RecordField, parse, placeholders_in
from centercut_shared.replies.content import Json, Page, Reply
from centercut_shared.replies.judge import Judge
from centercut_shared.replies.rules import SUCCESSFUL, Matcher
from centercut_shared.requests.bodies import read_values
from centercut_shared.requests.building import Request, Requests, values_of
from centercut_shared.requests.template import Surroundings, Template, UnfitRecord, Values, as_text, pieces_of

# A made-up value may happen to be a real record's.
_TRIES_PER_PLACEHOLDER = 3

Call = Callable[[str, Request], Awaitable[Exchange]]
Ask = Callable[[Values], Awaitable[Exchange]]


class Question:
    def __init__(self, wording: OnlineService, plan: Plan, around: Surroundings, call: Call) -> None:
        """`wording` is the service as it would be defined if this question were its only call."""
        self._method = wording.method
        self._call = call
        self._requests = Requests(wording, plan.job.model_copy(update={"exec_param": None}), around)
        usual = Requests(plan.service, plan.job, around).fixed_headers
        self._other_headers = [
            (name, value)
            for name, value in self._requests.fixed_headers.items()
            if value != usual.get(name) and (wording.body or name != "content-type")
        ]

    def ask(self, seq: int, values: Values) -> Awaitable[Exchange]:
        """Raises `UnfitRecord`."""
        request = self._requests.of_values(seq, bytes(values[None])[1:-1].decode(), values)
        request.headers += self._other_headers
        if self._method != "GET":  # Under the record's own key, a service would only repeat its first reply.
            request.key = str(uuid.uuid4())
        return self._call(self._method, request)


class Inquiries:
    def __init__(
        self, plan: Plan, judge: Judge, around: Surroundings, call: Call, key_of: Callable[[int], str]
    ) -> None:
        service = self._service = plan.service
        self._judge = judge
        self._key_of = key_of
        self._follow_up, self._inquiry = (
            wording and Question(wording, plan, around, call)
            for wording in (service.as_follow_up(), service.as_inquiry())
        )
        found = service.inquiry_found
        self._found = Matcher(found) if found else None
        self._equals = [
            Template(pieces_of(parse(value), as_text, around), "inquiry_found")
            for value in (found and found.values) or ()
        ]
        in_url = placeholders_in(service.inquiry_url or "")
        # The placeholders for which the URL has yet to show that it can say no.
        self._unproven = [part.name if isinstance(part, RecordField) else None for part in in_url]
        proof = [part for value in (found and found.values) or () for part in placeholders_in(value)]
        asked_by = in_url + proof if self._inquiry else service.follow_up and service.follow_up.placeholders
        # A reference may also find a failed call of an earlier round or file. The key finds only this one.
        self._finds_this_call = IdempotencyKey() in (asked_by or ())

    def about_accepted(self, seq: int, record: str, captured: str | None) -> Awaitable[Exchange]:
        """The follow-up call, whose reply `Judge.result` judges. Raises `UnfitRecord`."""
        assert self._follow_up
        values = dict(values_of(record, self._key_of(seq)))
        for name, value in read_values(captured or "{}").items():
            values[CAPTURED + name] = value
        return self._follow_up.ask(seq, values)

    async def about_doubt(
        self, seq: int, record: str, before_each_call: Callable[[], Awaitable[None]]
    ) -> tuple[Verdict, str]:
        """`succeeded` or `accepted` if the service shows that it has the record, and its answer in words.

        No answer makes it `failed`: a call that the service does not know of may still arrive.
        """
        question, keeper = self._inquiry or self._follow_up, self._judge.keeper
        assert question

        async def ask(values: Values) -> Exchange:
            await before_each_call()
            return await question.ask(seq, values)

        values = values_of(record, self._key_of(seq))
        try:
            answer = await ask(values)
            if not isinstance(answer, Reply):
                lacking = "connection" if isinstance(answer, NoConnection) else "answer"
                return Verdict("in_doubt"), f"no {lacking}: {answer.reason}"
            objection = await self._objection(answer, values, ask)
        except UnfitRecord as unfit:
            return Verdict("in_doubt"), str(unfit)
        item = self._item_in(answer)
        state = "in_doubt" if objection else self._state_shown(answer, item)
        if state == "in_doubt":
            objection = objection or "it shows a refusal, which may be that of an earlier call"
        remark = f" ({objection})" if objection else ""
        text = keeper.text(f"HTTP {answer.status}{remark}: {answer.body.decode(errors='replace')}")
        captured = None if objection else keeper.captured(answer) or keeper.captured(item)
        return Verdict(state, captured=captured), text

    async def _objection(self, reply: Reply, values: Values, ask: Ask) -> str | None:
        """Why the reply does not prove that the service has the record; None if it does."""
        if not self._inquiry:
            is_shown = reply.status in SUCCESSFUL and (self._judge.result(reply) or self._shows_wait(reply))
            return None if is_shown else "no rule of follow_up matches"
        if self._found:
            wanted = [template.fill(values).decode() for template in self._equals]
            is_found = reply.status in (self._found.statuses or SUCCESSFUL) and self._found.matches(
                reply, wanted
            )
            return None if is_found and not _is_empty(reply) else "it does not match inquiry_found"
        # A service may keep a record that it has refused, and show it with that state.
        if reply.status == 200 and self._rule_denies(reply):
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

    def _state_shown(self, reply: Reply, item: Reply) -> str:
        """The state of a record that the service has. If it is `accepted`, follow-up will learn its end."""
        if result := self._judge.result(reply) or self._judge.result(item):
            if result.state in ("succeeded", "accepted"):
                return result.state
        elif not self._shows_refusal(item):
            rule = self._judge.rule_for(item)
            waits = rule.meaning == "accepted" if rule else self._shows_wait(item)
            return "accepted" if waits or self._follow_up else "succeeded"
        return "accepted" if self._follow_up and self._finds_this_call else "in_doubt"

    def _item_in(self, reply: Reply) -> Reply:
        """Where `inquiry_found` looks into a list, the entry that it looks at; otherwise the whole reply."""
        path = (self._found and self._found.path) or ()
        ends = [place + 1 for place, step in enumerate(path) if step.isdecimal()]
        if ends and isinstance(entry := reply.content.at(path[: ends[0]]), dict):
            return Reply(reply.status, reply.body, reply.headers, reply.url, Json(entry))
        return reply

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
        if reply.status != 200 or _is_empty(reply):
            return False
        if sign := self._judge.signs.in_reply(reply):
            return sign.code is None
        code, success_codes = self._judge.code_in(reply), self._service.success_codes
        return not success_codes or code is None or code in success_codes

    def _rule_denies(self, reply: Reply) -> bool:
        rule = self._judge.rule_for(reply)
        return rule is not None and rule.meaning not in ("succeeded", "accepted")

    def _shows_refusal(self, reply: Reply) -> bool:
        """Unless `inquiry_found` names that very value as the proof."""
        sign, proofs = self._judge.signs.in_reply(reply), (self._found and self._found.values) or ()
        return bool(sign and sign.code and sign.path and sign.value not in proofs)

    def _shows_wait(self, reply: Reply) -> bool:
        sign = self._judge.signs.in_reply(reply)
        return sign is not None and sign.code is None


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
