"""An online service's templates, prepared once for all the records of a start."""

import hashlib
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote
from uuid import UUID

from msgspec import Struct

from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats.placeholders import Part, Secret, parse, split_url
from centercut_shared.requests import template
from centercut_shared.requests.bodies import prepare_batch_body, prepare_body, read_values
from centercut_shared.requests.template import (
    Piece,
    Surroundings,
    Template,
    UnfitRecord,
    Values,
    pieces_of,
)

_NO_VALUES: Values = {}
# No server takes nearly as much, and the HTTP client would give up in mid-call at a megabyte.
_MOST_URL_BYTES, _MOST_HEADER_BYTES = 60 * 1024, 256 * 1024
# No encoding protects these: the call would go to another resource.
_LEAVES_PATH = {b"", b".", b"..", b"%2e", b".%2e", b"%2e.", b"%2e%2e"}
# What a browser would encode in a URL's own text. libcurl sends it as it is, and strict servers refuse that.
_UNSAFE_IN_PATH, _UNSAFE_IN_QUERY = '"<>`{}', "\"<>'"


class Request(Struct, gc=False):
    """A call, or one item of a call."""

    # Of its first record.
    seq: int
    key: str
    url: str
    # Those that differ from record to record.
    headers: list[tuple[str, str]]
    body: bytes
    # Those of a batch.
    items: Sequence["Request"] = ()
    # The text by which a batch's result names this item.
    label: str | None = None


class UrlTemplate:
    def __init__(self, url: str, around: Surroundings) -> None:
        path, query = (
            list(pieces_of(_with_own_text_encoded(parts, unsafe), template.in_url, around))
            for parts, unsafe in zip(split_url(url), (_UNSAFE_IN_PATH, _UNSAFE_IN_QUERY), strict=True)
        )
        segments: list[list[Piece]] = [[]]
        for piece in path:
            first, *others = piece.split(b"/") if isinstance(piece, bytes) else [piece]
            segments[-1].append(first)
            segments += ([other] for other in others)
        templates = (Template(segment, "a URL") for segment in segments)
        self._segments = [segment for segment in templates if segment.slots]
        self._whole = Template([*path, *query], "a URL")
        self.fixed = None if self._whole.slots else self.fill(_NO_VALUES)

    def fill(self, values: Values) -> str:
        for segment in self._segments:
            if (text := segment.fill(values)).lower() in _LEAVES_PATH:
                name = segment.slots[0].name
                message = f"The field {name} gives {text.decode()!r}, which cannot be part of a URL's path."
                raise UnfitRecord("BAD_FIELD", message)
        return self._whole.fill(values, _MOST_URL_BYTES).decode()


class Requests:
    def __init__(self, service: OnlineService, job: Job, around: Surroundings) -> None:
        self._url = UrlTemplate(service.url, around)
        self._body = prepare_body(service, job.exec_param, around)
        headers = {name.lower(): _header(name, value, around) for name, value in service.headers.items()}
        self._headers = [(name, header) for name, header in headers.items() if header.slots]
        self.fixed_headers = {} if "content-type" in headers else {"content-type": service.content_type}
        self.fixed_headers |= {
            name: h.fill(_NO_VALUES).decode() for name, h in headers.items() if not h.slots
        }
        self.fixed_headers["x-log-level"] = job.log_level
        is_verbatim = service.body is None and service.body_format == "json" and not self._headers
        self._label: Template | None = None
        # What the items may take of a body, each with the comma after it.
        self.room = template.MAX_BYTES
        if batch := service.batch:
            self._batch_body = prepare_batch_body(service, around)
            self.room = batch.max_bytes + 1 - len(self._batch_body([], values_of("{}", str(UUID(int=0)))))
            if batch.key:
                self._label = Template(
                    pieces_of(parse(batch.key.equals), template.as_text, around), "batch.key"
                )
        self._is_batched = batch is not None
        self._verbatim_to = self._url.fixed if is_verbatim and not self._label else None

    def of(self, seq: int, key: str, record: str) -> Request:
        """Makes the record's request, or its item of a batch. Raises `UnfitRecord`."""
        if self._verbatim_to:
            request = Request(seq, key, self._verbatim_to, [], self._body(record, _NO_VALUES))
        else:
            request = self.of_values(seq, key, values_of(record, key), record)
        if self._is_batched and len(request.body) >= self.room:
            raise UnfitRecord(
                "REQUEST_TOO_LARGE", "The record alone makes a body larger than batch.max_bytes."
            )
        return request

    def of_values(self, seq: int, key: str, values: Values, record: str = "") -> Request:
        """`record` is needed only where it is sent as it stands."""
        url, headers = (
            self._url.fixed or self._url.fill(values),
            self.headers(values) if self._headers else [],
        )
        label = self._label.fill(values).decode() if self._label else None
        return Request(seq, key, url, headers, self._body(record, values), label=label)

    def call_of(self, items: Sequence[Request]) -> Request:
        """Only the same items, in the same order, give a batch the same idempotency key."""
        if not self._is_batched:
            return items[0]
        digest = hashlib.sha256(" ".join([item.key for item in items]).encode()).digest()
        values = values_of("{}", key := str(UUID(bytes=digest[:16], version=4)))
        body = self._batch_body([item.body for item in items], values)
        return Request(items[0].seq, key, self._url.fill(values), self.headers(values), body, items)

    def headers(self, values: Values) -> list[tuple[str, str]]:
        """Those that differ from record to record."""
        headers, room = [], _MOST_HEADER_BYTES
        for name, header in self._headers:
            text = header.fill(values, room)
            headers.append((name, text.decode()))
            room -= len(text)
        return headers


class NextCall:
    """Gathers the items of one call."""

    def __init__(self, size: int, room: int) -> None:
        self.items: list[Request] = []
        # The sequence keys of its records.
        self.keys: set[str | None] = set()
        self._labels: set[str | None] = set()
        self._size = size
        self._room = self._whole_room = room

    def fits(self, item: Request) -> bool:
        """Two items with one label could not be told apart by their results."""
        return len(item.body) < self._room and (item.label is None or item.label not in self._labels)

    def add(self, item: Request, key: str | None) -> bool:
        """Says whether the call is full."""
        self.items.append(item)
        if len(self.items) == self._size:
            return True
        self._room -= len(item.body) + 1
        self._labels.add(item.label)
        if key is not None:
            self.keys.add(key)
        return False

    def take(self) -> list[Request]:
        """Returns the items, and is empty again."""
        items, self.items, self._room = self.items, [], self._whole_room
        self.keys.clear()
        self._labels.clear()
        return items


def values_of(record: str, key: str) -> Values:
    values: dict[Any, Any] = read_values(record)
    values[None] = b'"%b"' % key.encode()
    return values


def _with_own_text_encoded(parts: list[Part], unsafe: str) -> list[Part]:
    codes = {ord(character): quote(character) for character in unsafe}
    return [part.translate(codes) if isinstance(part, str) else part for part in parts]


def _header(name: str, text: str, around: Surroundings) -> Template:
    of_record = template.in_cookie if name.lower() == "cookie" else template.in_header
    pieces: list[Piece] = []
    for part in parse(text):
        pieces += pieces_of([part], template.as_text if isinstance(part, Secret) else of_record, around)
    return Template(pieces, f"the header {name}")
