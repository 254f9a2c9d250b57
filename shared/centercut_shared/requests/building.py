"""An online service's templates, prepared once for all the records of a start."""

from typing import Any

from msgspec import Struct

from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats.placeholders import Secret, parse, split_url
from centercut_shared.requests import template
from centercut_shared.requests.bodies import prepare_body, read_values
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


class Request(Struct, gc=False):
    seq: int
    key: str
    url: str
    # Those that differ from record to record.
    headers: list[tuple[str, str]]
    body: bytes


class UrlTemplate:
    def __init__(self, url: str, around: Surroundings) -> None:
        path, query = (list(pieces_of(parts, template.in_url, around)) for parts in split_url(url))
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
        self._verbatim_to = self._url.fixed if is_verbatim else None

    def of(self, seq: int, key: str, record: str) -> Request:
        """Makes the record's request, or raises `UnfitRecord`."""
        if self._verbatim_to:
            return Request(seq, key, self._verbatim_to, [], self._body(record, _NO_VALUES))
        return self.of_values(seq, key, values_of(record, key), record)

    def of_values(self, seq: int, key: str, values: Values, record: str = "") -> Request:
        """`record` is needed only where it is sent as it stands."""
        url = self._url.fixed or self._url.fill(values)
        return Request(
            seq, key, url, self.headers(values) if self._headers else [], self._body(record, values)
        )

    def headers(self, values: Values) -> list[tuple[str, str]]:
        """Those that differ from record to record."""
        headers, room = [], _MOST_HEADER_BYTES
        for name, header in self._headers:
            text = header.fill(values, room)
            headers.append((name, text.decode()))
            room -= len(text)
        return headers


def values_of(record: str, key: str) -> Values:
    values: dict[Any, Any] = read_values(record)
    values[None] = b'"%b"' % key.encode()
    return values


def _header(name: str, text: str, around: Surroundings) -> Template:
    of_record = template.in_cookie if name.lower() == "cookie" else template.in_header
    pieces: list[Piece] = []
    for part in parse(text):
        pieces += pieces_of([part], template.as_text if isinstance(part, Secret) else of_record, around)
    return Template(pieces, f"the header {name}")
