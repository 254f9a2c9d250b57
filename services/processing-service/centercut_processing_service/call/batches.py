"""What the reply to a batch means for each of its records. Each result is judged as a reply of its own."""

import re
from copy import deepcopy
from typing import Any

import msgspec

from centercut_processing_service.call.judge import CallJudge
from centercut_processing_service.call.transport import Exchange
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.batching import BATCH_NO_RESULT, BATCH_REFUSED, BATCH_UNREADABLE, Batch
from centercut_shared.contracts.replies import Verdict
from centercut_shared.replies.content import Path, Reply, Xml, path_of, text_of
from centercut_shared.replies.judge import NOT_TAKEN, TAKEN
from centercut_shared.replies.xml_layout import local_name
from centercut_shared.requests.building import Request

# The verdict on each record of a call that was refused as a whole, and may be sent again in halves.
TO_HALVE = "to_halve"

# One for each item; and if the service did not take some of them, why not.
Verdicts = tuple[list[Verdict], Interrupted | None]

_read_list = msgspec.json.Decoder(list[msgspec.Raw] | None).decode
_read_members = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw] | None).decode
_LEAD = b"\xef\xbb\xbf \t\r\n"
_HTTP_STATUS = re.compile(r"[2-5]\d\d")
# They stand where a result would, and say nothing that could be judged.
_NO_RESULTS = (b"null", b"false")
# If `results` finds nothing while the reply has this, the pointer is more likely wrong than all went well.
_LIST_OF_FAILURES = re.compile(
    rb'(?i)"\w*(?:fail|err|reject|refus|invalid|unprocessed)\w*"\s*:\s*(?:\[\s*[^\s\]]|\{\s*")'
    rb"|<(?:\w+:)?\w*(?:fail|error|reject)\w*[^>/]*>\s*<\w"
)


class _NoList(Exception):
    """The reply cannot be read, or has something else where the list should be."""


class BatchJudge:
    def __init__(self, batch: Batch, judge: CallJudge) -> None:
        self._batch = batch
        self._judge = judge
        self._results_path = path_of(batch.results or "")
        self._status_path = None if batch.status is None else path_of(batch.status)
        self._key_path = path_of(batch.key.field) if batch.key else ()

    def of_exchange(self, exchange: Exchange, request: Request) -> Verdicts:
        """Raises `Interrupted` if the service took none of the call."""
        if not (isinstance(exchange, Reply) and 200 <= exchange.status < 300):
            return [self._of_whole_call(exchange, request)] * len(request.items), None
        try:
            bodies = _results_in(exchange, self._results_path)
        except _NoList:
            return [self._of_whole_call(exchange, request)] * len(request.items), None
        if not bodies and self._batch.lists_only_failures:
            return [self._of_no_failure(exchange, request, is_absent=bodies is None)] * len(
                request.items
            ), None
        if not bodies:
            return [self._of_whole_call(exchange, request)] * len(request.items), None
        if not self._batch.key and len(bodies) != len(request.items):
            return [self._doubt(exchange, BATCH_UNREADABLE)] * len(request.items), None
        results = [Reply(exchange.status, body, exchange.headers, exchange.url) for body in bodies]
        return self._of_results(exchange, request, results)

    def _of_whole_call(self, exchange: Exchange, request: Request) -> Verdict:
        """For a call with no results that could be paired. Unless declared, a part of it may be applied."""
        verdict, batch = self._judge.of_exchange(exchange, request.body), self._batch
        if not isinstance(exchange, Reply):
            return verdict
        is_2xx = exchange.status < 300
        if verdict.state == "in_doubt" and not is_2xx:
            return verdict
        # A rule such as "409 is succeeded" is true of one record, and not of the others in its call.
        if batch.all_or_nothing and (verdict.state == "failed" or 400 <= exchange.status < 500):
            return (
                verdict if len(request.items) == 1 else Verdict(TO_HALVE, exchange.status, verdict.response)
            )
        if batch.all_or_nothing and batch.results is None and is_2xx:
            return verdict
        return self._doubt(exchange, BATCH_UNREADABLE if is_2xx else BATCH_REFUSED)

    def _of_no_failure(self, reply: Reply, request: Request, *, is_absent: bool) -> Verdict:
        """Many services leave an empty list out. But so does one that refuses the whole call with a 200."""
        if is_absent:
            whole = self._judge.of_exchange(reply, request.body)
            if (whole.by_rule and whole.state in ("failed", "in_doubt")) or _LIST_OF_FAILURES.search(
                reply.body
            ):
                return self._doubt(reply, BATCH_UNREADABLE)
        if (sign := self._judge.signs.in_reply(reply, request.body)) and sign.code:
            return self._doubt(reply, BATCH_UNREADABLE)
        return Verdict("accepted", reply.status) if sign else _of_unlisted(reply)

    def _of_results(self, reply: Reply, request: Request, results: list[Reply]) -> Verdicts:
        paired: list[Reply | Verdict] = (
            self._by_key(reply, request, results) if self._batch.key else [*results]
        )
        verdicts, refusal, judge = [], None, self._judge
        for item, result in zip(request.items, paired, strict=True):
            if isinstance(result, Verdict):
                verdict = result
            elif result.body in _NO_RESULTS or (
                self._status_path is not None and not self._read_status(result)
            ):
                verdict = self._doubt(result, BATCH_NO_RESULT)
            elif (verdict := judge.verdict(result, item.body)).state in NOT_TAKEN:
                refusal = refusal or judge.interruption(result, verdict)
            verdicts.append(verdict)
        if refusal and all(verdict.state in NOT_TAKEN for verdict in verdicts):
            raise refusal
        return self._held_to_envelope(reply, request, verdicts), refusal

    def _held_to_envelope(self, reply: Reply, request: Request, verdicts: list[Verdict]) -> list[Verdict]:
        """What the reply says around its list outweighs a success that no rule has declared."""
        envelope = Reply(reply.status, _without_results(reply, self._results_path))
        if not (sign := self._judge.signs.in_reply(envelope, request.body)):
            return verdicts
        if sign.code is None:
            for verdict in verdicts:
                if verdict.state == "succeeded" and not verdict.by_rule:
                    verdict.state = "accepted"
        # A service also reports an error around the list when only some items have one.
        elif all(verdict.state in TAKEN for verdict in verdicts):
            doubt = self._doubt(reply, BATCH_UNREADABLE)
            return [verdict if verdict.by_rule else doubt for verdict in verdicts]
        return verdicts

    def _by_key(self, reply: Reply, request: Request, results: list[Reply]) -> list[Reply | Verdict]:
        """For each item its result, or else the verdict that follows from its having none."""
        named: dict[str | None, Reply | Verdict] = {}
        for result in results:
            first = named.setdefault(label := text_of(result.content.at(self._key_path)), result)
            if isinstance(first, Reply) and first.body != result.body:
                named[label] = self._doubt(result, BATCH_NO_RESULT)
        labels = [item.label for item in request.items]
        if named.keys().isdisjoint(labels):
            return [self._doubt(reply, BATCH_UNREADABLE)] * len(labels)
        # A failure that names no record of the call could be any record's.
        is_success = self._batch.lists_only_failures and named.keys() <= set(labels)
        unlisted = (
            _of_unlisted(reply) if is_success else Verdict("in_doubt", reply.status, None, BATCH_NO_RESULT)
        )
        return [named.get(label, unlisted) for label in labels]

    def _read_status(self, result: Reply) -> bool:
        """Gives the result its own status. Says whether it has one."""
        status = text_of(result.content.at(self._status_path or ())) or ""
        if has_status := _HTTP_STATUS.fullmatch(status) is not None:
            result.status = int(status)
        return has_status

    def _doubt(self, reply: Reply, code: str) -> Verdict:
        return Verdict("in_doubt", reply.status, self._judge.keeper.reply(reply), code)


def _of_unlisted(reply: Reply) -> Verdict:
    return Verdict("accepted" if reply.status == 202 else "succeeded", reply.status)


def _results_in(reply: Reply, path: Path) -> list[bytes] | None:
    """The text of each result. None if the reply has nothing at that path. Raises `_NoList`."""
    text: Any = reply.body.lstrip(_LEAD)
    if not text:
        return None
    if not text.startswith((b"{", b"[")):
        if isinstance(reply.content, Xml) and path:
            return [*map(_written, _elements_in(reply.content.root, path))] or None
        raise _NoList
    try:
        for step in path:
            members = _read_members(text) or {}
            if isinstance(members, list):
                members = {str(place): member for place, member in enumerate(members)}
            if (text := members.get(step)) is None:
                return None
        results = None if bytes(text) == b"{}" else _read_list(text)
    except (ValueError, RecursionError):
        raise _NoList from None
    return None if results is None else list(map(bytes, results))


def _without_results(reply: Reply, path: Path) -> bytes:
    """The rest of a reply in which `_results_in` has found a list."""
    text = reply.body.lstrip(_LEAD)
    if text.startswith((b"{", b"[")):
        return _without_member(text, path)
    root = deepcopy(reply.content.root)
    for element in _elements_in(root, path):
        element.clear()
    return _written(root)


def _without_member(text: bytes, path: Path) -> bytes:
    if not path:
        return b"[]"
    members: Any = _read_members(text)
    place = int(path[0]) if isinstance(members, list) else path[0]
    members[place] = msgspec.Raw(_without_member(members[place], path[1:]))
    return msgspec.json.encode(members)


def _elements_in(root: Any, path: Path) -> list[Any]:
    """In XML, the path names the element that is repeated."""
    elements = [root] if local_name(root.tag) == path[0] else []
    for step in path[1:]:
        elements = [child for element in elements for child in element if local_name(child.tag) == step]
    return elements


def _written(element: Any) -> bytes:
    from lxml import etree

    text: bytes = etree.tostring(element, encoding="utf-8", with_tail=False)
    return text
