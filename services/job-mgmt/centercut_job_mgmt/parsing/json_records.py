"""The records of JSON Lines and of a JSON array, with their numbers' digits as they were written."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal, DecimalException
from typing import Any, NoReturn, TypeAlias

import msgspec

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, Faults, quoted
from centercut_job_mgmt.parsing.source import Text, record_too_long

# The line on which a value starts, the value, and its text.
Parsed: TypeAlias = tuple[int, Any, str]

_SPACE = re.compile(r"[ \t\r\n]*")
_raw_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_TOO_DEEP = f"is nested more than {limits.NESTING} levels deep"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds an object, and refuses a name that stands twice: the service might read the other value."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"has the field {quoted(name)} twice")
    return fields


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"holds {name}, which is not JSON")


_decoder = json.JSONDecoder(parse_float=Decimal, parse_constant=_refuse_constant, object_pairs_hook=_object)


def _parse_at(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _decoder.raw_decode(text, start)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except DecimalException:
        raise ValueError("holds a number whose exponent is out of range") from None
    if text.count("{", start, end) + text.count("[", start, end) > limits.NESTING:
        _check_nesting(value, 1)
    return value, end


def _check_nesting(value: object, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > limits.NESTING:
            raise ValueError(_TOO_DEEP)
        for part in value.values() if isinstance(value, dict) else value:
            _check_nesting(part, depth + 1)


def parse_value(text: str) -> Any:
    text = text.strip()
    value, end = _parse_at(text, 0)
    if end < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return value


def exact_fields(values: dict[str, Any], text: str) -> dict[str, msgspec.Raw]:
    """The text of each field that is not a string, on one line."""
    try:
        raw = _raw_fields(msgspec.json.format(text, indent=-1))
    except (msgspec.DecodeError, UnicodeError):
        raise ValueError("holds half of a surrogate pair, which is no character") from None
    return {name: raw[name] for name, value in values.items() if not isinstance(value, str)}


def _numbered_lines(text: Text) -> Iterator[tuple[int, str]]:
    with text.decoding():
        for line, content in enumerate(text.lines(), 1):
            if len(content) > limits.RECORD_CHARACTERS:
                raise record_too_long(line)
            yield line, content


def read_lines(text: Text, faults: Faults) -> Iterator[Parsed]:
    for line, content in _numbered_lines(text):
        if content := content.strip():
            try:
                yield line, parse_value(content), content
            except json.JSONDecodeError as error:
                if content in ("[", "{") or content.startswith("[{"):
                    raise Fault("is not one whole object; send an array as application/json", line) from None
                faults.add(f"is not valid JSON: {error.msg} at column {error.pos + 1}", line)
            except ValueError as error:
                faults.add(str(error), line)


class ArrayReader:
    """Reads a JSON array record by record.

    It keeps a record's length of text ahead, so that a failure to parse is never for want of more.
    """

    def __init__(self, text: Text, faults: Faults) -> None:
        self._text, self._faults = text, faults
        self._window, self._at, self._line, self._has_more = "", 0, 1, True

    def __iter__(self) -> Iterator[Parsed]:
        with self._text.decoding():
            self._text.rewind()
        if not self._peek():
            return
        if not self._take("["):
            raise Fault("must start with [, as an array; send JSON Lines as application/x-ndjson", self._line)
        if not self._take("]"):
            yield self._element()
            while self._take(","):
                yield self._element()
            if not self._take("]"):
                raise Fault("a comma or the closing ] must follow; is the file cut off?", self._line)
        self._faults.record = None
        if self._peek():
            raise Fault("has text after the end of the array", self._line)

    def _element(self) -> Parsed:
        self._faults.record = (self._faults.record or 0) + 1
        self._peek()
        line, start = self._line, self._at
        try:
            value, end = _parse_at(self._window, start)
        except json.JSONDecodeError as error:
            is_open = self._has_more and error.msg.startswith("Unterminated")
            if is_open or error.pos - start > limits.RECORD_CHARACTERS:
                raise record_too_long(line) from None
            self._move_to(error.pos)
            raise Fault(f"is not valid JSON: {error.msg}", self._line) from None
        except ValueError as error:
            raise Fault(str(error), line) from None
        if end - start > limits.RECORD_CHARACTERS:
            raise record_too_long(line)
        self._move_to(end)
        return line, value, self._window[start:end]

    def _take(self, character: str) -> bool:
        found = self._peek() == character
        self._at += found
        return found

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end of the file."""
        while True:
            space = _SPACE.match(self._window, self._at)
            self._move_to(space.end() if space else self._at)
            if len(self._window) - self._at > limits.RECORD_CHARACTERS or not self._has_more:
                return self._window[self._at : self._at + 1]
            with self._text.decoding():
                block = self._text.block()
            self._window, self._at, self._has_more = self._window[self._at :] + block, 0, bool(block)

    def _move_to(self, position: int) -> None:
        self._line += self._window.count("\n", self._at, position)
        self._at = position
