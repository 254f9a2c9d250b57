"""Fills a template with the values of a record, each escaped for its place. No number is ever parsed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime
from typing import NamedTuple
from urllib.parse import quote, quote_plus

import msgspec

from centercut_shared.formats.placeholders import NOW, JobValue, Part, RecordField, Secret
from centercut_shared.formats.value_formats import converter

# Raises ValueError, with the rest of a sentence that begins "The field x".
Escape = Callable[[bytes], bytes]

# What a record's values may take of a request's body. The largest record fits once in any format, so only a
# template that repeats a large field gets here.
MAX_BYTES = 16 * 2**20

# As numbers: to look for one in bytes takes a fifth of the time.
_QUOTE, _BACKSLASH = b'"\\'
_read_string = msgspec.json.Decoder(str).decode
_is_plain = re.compile(rb'"[\w .:/+-]*"|[\d.-]+').fullmatch
_IN_HEADER = re.compile(rb"([!-~]([\t -~]*[!-~])?)?")
_SPECIAL_IN_XML = re.compile(rb"""[\x00-\x1f&<>"']|\xef\xbf[\xbe\xbf]""")
# A parser would turn a plain line end or tab in an attribute into a space.
_XML_REFERENCES = {b"&": b"&amp;", b"<": b"&lt;", b">": b"&gt;", b'"': b"&quot;"} | {
    character.encode(): b"&#%d;" % ord(character) for character in "'\t\n\r"
}


def as_text(value: bytes) -> bytes:
    if value[0] == _QUOTE:
        return _read_string(value).encode() if _BACKSLASH in value else value[1:-1]
    if value[0] in b"n[{":
        raise ValueError("must be text or a number")
    return value


def as_json(value: bytes) -> bytes:
    return value


def in_json_string(value: bytes) -> bytes:
    return value[1:-1] if value[0] == _QUOTE else as_text(value)


def in_url(value: bytes) -> bytes:
    return quote(as_text(value), safe="").encode()


def in_header(value: bytes) -> bytes:
    """HTTP has no escapes for a header, and drops the spaces around its value."""
    if not _IN_HEADER.fullmatch(text := as_text(value)):
        raise ValueError("must be one line of ASCII with no space at either end")
    return text


def in_cookie(value: bytes) -> bytes:
    if re.search(rb'[\s;,"\\]', text := in_header(value)):
        raise ValueError("must hold no space, semicolon, comma, quote or backslash")
    return text


def in_text(value: bytes) -> bytes:
    return b"" if value == b"null" else as_text(value)


def in_form(value: bytes) -> bytes:
    return quote_plus(in_text(value)).encode()


def in_xml(value: bytes) -> bytes:
    if _is_plain(value):
        return value.strip(b'"')
    return _SPECIAL_IN_XML.sub(_xml_reference, in_text(value))


def _xml_reference(special: re.Match[bytes]) -> bytes:
    if special[0] not in _XML_REFERENCES:
        raise ValueError("must hold no control character")
    return _XML_REFERENCES[special[0]]


# A record's values as JSON text, by name. The idempotency key is under None, which is no field's name.
Values = Mapping[str | None, bytes | msgspec.Raw]
# Gives a secret's value by its variable. With None in its place, the references stay as they are written.
ReadSecret = Callable[[str], str] | None


class Surroundings(NamedTuple):
    """What templates take from outside the record."""

    read_secret: ReadSecret
    processing_date: date
    # Of the minor unit. None if the records have no currency that has one.
    currency_decimals: int | None = None


class UnfitRecord(Exception):
    """No request can be made of a record, which therefore fails unsent with this error code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Slot(NamedTuple):
    name: str | None
    escape: Escape


Piece = bytes | Slot


class Template:
    """Fixed text with slots. A record's values go into the finished text, so none is read as a template."""

    def __init__(self, pieces: Iterable[Piece], place: str) -> None:
        pieces = list(pieces)
        self._place = place
        self._format = b"".join(b"%b" if isinstance(p, Slot) else p.replace(b"%", b"%%") for p in pieces)
        self.slots = [piece for piece in pieces if isinstance(piece, Slot)]
        # Plain tuples, which a loop takes apart in half the time.
        self._steps = [(name, escape) for name, escape in self.slots]

    def fill(self, values: Values, room: int = MAX_BYTES) -> bytes:
        """Raises `UnfitRecord`, also as soon as the values take more than `room` bytes."""
        filled = []
        for name, escape in self._steps:
            try:
                text = escape(bytes(values[name]))
            except KeyError:
                raise UnfitRecord("MISSING_FIELD", f"The record has no field {name}.") from None
            except ValueError as error:
                message = f"The field {name} {error} to be part of {self._place}."
                raise UnfitRecord("BAD_FIELD", message) from None
            if (room := room - len(text)) < 0:
                message = f"The record's values would take more room than there is in {self._place}."
                raise UnfitRecord("REQUEST_TOO_LARGE", message)
            filled.append(text)
        return self._format % tuple(filled)


def pieces_of(
    parts: Iterable[Part], escape: Escape, around: Surroundings, escape_own: Escape | None = None
) -> Iterator[Piece]:
    """`escape_own` is for the template's own text, where that is not yet in the form of its place.

    Raises ValueError if a format needs a currency, and there is none.
    """
    for part in parts:
        if isinstance(part, str):
            yield escape_own(msgspec.json.encode(part)) if escape_own else part.encode()
        elif isinstance(part, Secret):
            yield _secret(part.variable, escape, around.read_secret)
        elif isinstance(part, JobValue):
            yield _job_value(part, _formatting(part.formats, escape, around), around)
        elif isinstance(part, RecordField):
            yield Slot(part.name, _formatting(part.formats, escape, around))
        else:
            yield Slot(None, escape)


def _formatting(formats: tuple[str, ...], escape: Escape, around: Surroundings) -> Escape:
    if not formats:
        return escape
    convert = converter(formats, around.currency_decimals)
    return lambda value: escape(convert(value))


def _job_value(part: JobValue, escape: Escape, around: Surroundings) -> Piece:
    if part.name == NOW:
        # A slot is filled for each request. This one takes the key's place, which all values have.
        return Slot(None, lambda _: escape(msgspec.json.encode(datetime.now(UTC).replace(microsecond=0))))
    return escape(msgspec.json.encode(around.processing_date))


def _secret(variable: str, escape: Escape, read_secret: ReadSecret) -> bytes:
    return escape(msgspec.json.encode(read_secret(variable))) if read_secret else f"${{{variable}}}".encode()
