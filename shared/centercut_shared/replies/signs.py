"""Signs that a 2xx is not the plain success that its status suggests.

They are heuristics, so none of them makes a record `failed`, which could send it again. A sign of a refusal
leaves the record in doubt, and proposes the rule that would settle it. A sign of a wait makes it accepted.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats.status_words import LONGEST_STATUS, STATUS_NAME, SUBJECT, plain_word, saying_of
from centercut_shared.replies.content import (
    Broken,
    Content,
    Json,
    Page,
    Path,
    Reply,
    Xml,
    is_false,
    may_be_page,
    read,
    text_of,
)
from centercut_shared.replies.xml_layout import local_name

UNCLEAR = "UNCLEAR_REPLY"
UNREADABLE = "UNREADABLE_REPLY"
PAGE = "HTML_REPLY"

_WRAPPER_NAME = re.compile(rf"(?:{SUBJECT}|data|result|payload|body|attribute|item|status|outcome)s?")
_HTTP_ERROR = re.compile(r"[45]\d\d")
_LEVELS_NEAR_THE_TOP = 3

# Most JSON replies show in their text that they hold no sign, and are never parsed.
_TELLING = re.compile(
    rb'(?:errors?|success|ok)"\s*:|(?:status|state|result|outcome|sts|code|ack)"\s*:\s*("[^"]*|\w+)'
)
_FAULT = ("Envelope", "Body", "Fault")
# With attachments (MTOM), the envelope is one part of a multipart body.
_FAULT_IN_PARTS = re.compile(rb"<(?:[\w.-]{1,64}:)?Fault[\s>]")
_PACKED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")


class Sign(NamedTuple):
    # The error code of the doubt; None for a sign that the result comes later.
    code: str | None
    # Where it was seen, and the value there, unless any value would be a sign.
    path: Path | None = None
    value: str | None = None


class Signs:
    def __init__(self, service: OnlineService, *, takes_back: bool = False) -> None:
        # To a call that cancels a payment, "cancelled" is the success.
        self._takes_back = (
            takes_back
            or service.method == "DELETE"
            or re.search("cancel|void|revers|refund|return", service.url.lower()) is not None
        )
        # With `success_codes`, the lists say what a code means.
        self._reads_code = not service.success_codes

    def in_reply(self, reply: Reply, sent: bytes = b"") -> Sign | None:
        """`sent` is the request's body: what the reply only echoes of it says nothing."""
        if reply.body[:1] == b"{" and not any(map(_may_tell, _TELLING.findall(reply.body.lower()))):
            return None
        return _sign_of_form(reply) or self._sign_of_status(reply.content, sent)

    def _sign_of_status(self, content: Content, sent: bytes) -> Sign | None:
        wait = None
        for path, value in _status_fields(*_top_of(content), _LEVELS_NEAR_THE_TOP):
            name, saying = plain_word(path[-1]), saying_of(value)
            if saying is None and "status" in name and _HTTP_ERROR.fullmatch(value):
                saying = "refused"
            if saying is None or (saying == "cancelled" and self._takes_back):
                continue
            if (path == ("code",) and not self._reads_code) or _is_echo(name, value, sent):
                continue
            if saying != "waiting":
                return Sign(UNCLEAR, path, value)
            wait = wait or Sign(None, path, value)
        return wait


def _sign_of_form(reply: Reply) -> Sign | None:
    """A page, a fault, or a member that is only there for errors."""
    content, body = reply.content, reply.body
    if isinstance(content, Json):
        is_list = isinstance(content.root, list)
        for place, result in enumerate(content.root if is_list else [content.root]):
            if isinstance(result, dict) and (sign := _error_member(result, (str(place),) if is_list else ())):
                return sign
        return None
    if isinstance(content, Page) or may_be_page(body):
        return Sign(PAGE)
    if isinstance(content, Xml):
        return None if content.at(_FAULT) is None else Sign("SOAP_FAULT", _FAULT)
    if body.lstrip().startswith(b"--") and _FAULT_IN_PARTS.search(body):
        return Sign("SOAP_FAULT")
    is_cut_refusal = isinstance(content, Broken) and (body[:1] == b"{" or _shows_trouble(body))
    return Sign(UNREADABLE) if is_cut_refusal or body.startswith(_PACKED) else None


def _shows_trouble(broken: bytes) -> bool:
    in_xml = re.findall(rb"(?:status|state|result|code|ack)>([^<]+)", broken.lower())
    return b"Fault" in broken or any(map(_may_tell, in_xml + _TELLING.findall(broken.lower())))


def _error_member(result: dict[str, object], path: Path) -> Sign | None:
    for name, value in result.items():
        upper = name.upper()
        if upper in ("ERRORS", "ERROR") and value and not is_false(value):
            return Sign(f"REPLY_HAS_{upper}", (*path, name))
        if upper in ("SUCCESS", "OK") and is_false(value):
            return Sign(f"REPLY_{upper}_FALSE", (*path, name), text_of(value))
    return None


def _top_of(content: Content) -> tuple[Path, Any]:
    """The part of a document from which levels are counted: a SOAP envelope is no level."""
    if not isinstance(content, Xml):
        return (), content.root if content.has_fields else None
    name = local_name(content.root.tag)
    if name == "Envelope" and (body := content.root.find("{*}Body")) is not None and len(body):
        return (name, "Body", local_name(body[0].tag)), body[0]
    return ((name,), content.root) if len(content.root) or content.root.attrib else ((), _leaf(content))


def _leaf(content: Xml) -> dict[str, object]:
    return {local_name(content.root.tag): content.at(())}


def _members(node: Any) -> list[tuple[str, Any]]:
    """An object's members, or an element's attributes and children."""
    if isinstance(node, dict):
        return list(node.items())
    if not hasattr(node, "tag"):
        return []
    members: list[tuple[str, Any]] = [(f"@{local_name(name)}", value) for name, value in node.items()]
    for child in node:
        name = local_name(child.tag)
        if not len(child):
            members.append((name, (child.text or "").strip()))
        if len(child) or child.attrib:
            members.append((name, child))
    return members


def _status_fields(path: Path, node: Any, levels: int) -> Iterator[tuple[Path, str]]:
    """Beside a status, only a wrapper such as `data` is looked into: a customer's status is no verdict."""
    if isinstance(node, list):
        for place, item in enumerate(node):
            if isinstance(item, dict):
                yield from _status_fields((*path, str(place)), item, levels)
        return
    has_status, inner = False, []
    for name, value in _members(node):
        if not isinstance(value, str | bool | None):
            inner.append((name, value))
        elif (text := text_of(value)) and _is_status_name(name, path[-1] if path else None):
            has_status = True
            yield (*path, name), text
    for name, value in inner if levels > 1 else ():
        if _WRAPPER_NAME.fullmatch(plain_word(name)) or not (has_status or isinstance(value, list)):
            yield from _status_fields((*path, name), value, levels - 1)


def _is_echo(name: str, value: str, sent: bytes) -> bool:
    if value.encode(errors="replace").partition(b" ")[0].lower() not in sent.lower():
        return False
    request = read(sent)
    nodes = [request.root] if request.has_fields else []
    while nodes:
        node = nodes.pop()
        for own_name, own in [("", item) for item in node] if isinstance(node, list) else _members(node):
            if (text := text_of(own)) is None:
                nodes.append(own)
            elif (plain_word(own_name), plain_word(text)) == (name, plain_word(value)):
                return True
    return False


@lru_cache(maxsize=1024)
def _is_status_name(name: str, within: str | None) -> bool:
    if plain_word(name) == "code":
        return within is None or STATUS_NAME.fullmatch(plain_word(within)) is not None
    return STATUS_NAME.fullmatch(plain_word(name)) is not None


def _may_tell(value: bytes) -> bool:
    """`value` is empty for a member such as `errors`, which has to be read."""
    return not value or _tells(value[: LONGEST_STATUS + 2])


@lru_cache(maxsize=1024)
def _tells(value: bytes) -> bool:
    text = value.decode(errors="replace").lstrip('"')
    return bool(saying_of(text) or _HTTP_ERROR.fullmatch(text))
