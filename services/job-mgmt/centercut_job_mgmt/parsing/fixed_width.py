"""Reads a fixed-width file: cuts its lines as the layout says, and holds them against their trailers."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import IO

from msgspec import Struct

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, Faults, quoted
from centercut_job_mgmt.parsing.header import Row
from centercut_job_mgmt.parsing.numbers import StoredNumber
from centercut_job_mgmt.parsing.source import Text

_signed = re.compile(r"([-+]?) *([0-9]+)|([0-9]+)([-+])").fullmatch


class Span(Struct):
    start: int
    length: int

    @property
    def place(self) -> slice:
        return slice(self.start - 1, self.start - 1 + self.length)


class Field(Span):
    name: str
    decimals: int | None
    one_of: list[str] = []


class Batch(Struct):
    lines: list[str]
    fields: list[Field]


class Count(Span):
    lines: list[str]


class Sum(Count):
    field: str
    wraps: bool


class Trailer(Struct):
    lines: list[str]
    counts: list[Count]
    sums: list[Sum]


class LineLayout(Struct):
    """A checked `contracts.layout.Layout`, in the form that the worker reads without pydantic."""

    charset: str | None
    unit: str
    length: int
    trimmed: bool
    lines_per_block: int
    fields: list[Field]
    records: list[str]
    header: list[str]
    skip: list[str]
    trailer: Trailer | None
    never_trimmed: list[str] = []
    batch: Batch | None = None

    @property
    def names(self) -> list[str]:
        return [field.name for field in (*self.fields, *(self.batch.fields if self.batch else ()))]


def pattern_of(prefixes: Iterable[str]) -> str:
    """A regular expression for lines that start with one of the prefixes, where ? is any character."""
    return "|".join(re.escape(prefix).replace(r"\?", ".") for prefix in prefixes)


def whole_number(cell: str) -> int | None:
    """Reads digits with a sign before or after them, or gives None."""
    if cell.isdecimal():
        return int(cell)
    if not (match := _signed(cell.strip())):
        return None
    return int(match[1] + match[2] if match[2] else match[4] + match[3])


def with_point(number: int, decimals: int) -> str:
    if not decimals:
        return str(number)
    digits = str(abs(number)).zfill(decimals + 1)
    return f"{'-' if number < 0 else ''}{digits[:-decimals]}.{digits[-decimals:]}"


# Lines are added up in batches, which keeps the loop over them out of Python.
_BATCH = 4096


class _Total:
    def __init__(self, stated: Count, layout: LineLayout) -> None:
        self.stated, self.value = stated, 0
        self.field = next(
            (f for f in layout.fields if isinstance(stated, Sum) and f.name == stated.field), None
        )
        self._match = re.compile(pattern_of(stated.lines)).match

    def add(self, records: list[str], others: list[str]) -> None:
        lines = [*filter(self._match, records)] if self.stated.lines else records
        if self.field is None:
            self.value += len(lines) + (len([*filter(self._match, others)]) if self.stated.lines else 0)
            return
        cells = [*map(itemgetter(self.field.place), lines)]
        if all(map(str.isdecimal, cells)):
            self.value += sum(map(int, cells))
        else:
            self.value += sum(whole_number(cell) or 0 for cell in cells)

    def disagreement(self, trailer: str) -> str | None:
        stated, found = self.stated, self.value
        what = f"sum of {self.field.name}" if self.field else "count"
        what += f" at {stated.start} to {stated.start + stated.length - 1}"
        if (number := whole_number(trailer[stated.place])) is None:
            return f"the trailer's {what} is {quoted(trailer[stated.place])}, which is no number"
        if isinstance(stated, Sum) and stated.wraps:
            found %= 10**stated.length
        if number == found:
            return None
        says, has = (with_point(each, (self.field and self.field.decimals) or 0) for each in (number, found))
        return f"the trailer's {what} is {says}, but the lines above give {has}; is one missing or changed?"


class Trailers:
    """Holds each trailer's counts and sums against the lines since the trailer before it."""

    def __init__(self, layout: LineLayout, faults: Faults) -> None:
        self._trailer, self._faults = layout.trailer, faults
        stated = [*layout.trailer.counts, *layout.trailer.sums] if layout.trailer else []
        self._totals = [_Total(each, layout) for each in stated]
        self._records: list[str] = []
        self._others: list[str] = []
        self._is_open = True

    def add_record(self, text: str) -> None:
        self._is_open = True
        self._records.append(text)
        if len(self._records) == _BATCH:
            self._add_up()

    def add(self, text: str, *, is_header: bool = False) -> None:
        self._is_open |= is_header
        self._others.append(text)
        if len(self._others) == _BATCH:
            self._add_up()

    def check(self, line: int, text: str) -> None:
        self.add(text)  # Some formats count the trailer too.
        self._add_up()
        for total in self._totals:
            if message := total.disagreement(text):
                self._faults.add(message, line)
            total.value = 0
        self._is_open = False

    def finish(self) -> None:
        if self._trailer and self._is_open:
            prefixes = " or ".join(self._trailer.lines)
            raise Fault(f"ends without its trailer, a line that starts with {prefixes}; is it cut off?")

    def _add_up(self) -> None:
        for total in self._totals:
            total.add(self._records, self._others)
        self._records.clear()
        self._others.clear()


_END_OF_FILE = "\x1a"


class Cutter:
    """Cuts one kind of line into its fields."""

    def __init__(self, fields: list[Field], text: Text, typed: Collection[str], *, in_bytes: bool) -> None:
        self._fields, self._text, self._in_bytes = fields, text, in_bytes
        self._cut = itemgetter(*(field.place for field in fields), slice(0))  # Always gives a tuple.
        self._numbers = [
            (at, field.decimals, StoredNumber if field.name in typed else str)
            for at, field in enumerate(fields)
            if field.decimals is not None
        ]
        self._checked = [(at, field) for at, field in enumerate(fields) if field.one_of]

    def cells(self, line: int, text: str, faults: Faults) -> list[str] | None:
        pieces = self._cut(text)[:-1]
        if self._in_bytes and not text.isascii():
            try:
                pieces = self._text.decode("\n".join(pieces)).split("\n")
            except UnicodeError:
                self._refuse_bytes(line, pieces, faults)
                return None
        cells = [*map(str.strip, pieces)]
        for at, field in self._checked:
            if cells[at] not in field.one_of:
                message = f"is {quoted(cells[at])}, but the layout is only for {', '.join(field.one_of)}"
                raise Fault(message, line, field.name)
        for at, decimals, kind in self._numbers:
            if cell := cells[at]:
                if (number := whole_number(cell)) is None:
                    message = f"{quoted(cell)} is not a number in digits, with {decimals} implied decimals"
                    faults.add(message, line, self._fields[at].name)
                    return None
                cells[at] = kind(with_point(number, decimals))
        return cells

    def _refuse_bytes(self, line: int, pieces: tuple[str, ...], faults: Faults) -> None:
        for field, piece in zip(self._fields, pieces, strict=True):
            try:
                self._text.decode(piece)
            except UnicodeError:
                hint = "the charset is another, or the field's edge cuts a character in two"
                faults.add(f"is not {self._text.charset} text: {hint}", line, field.name, option="charset")
                return
        faults.add(f"is not {self._text.charset} text", line)


class FixedWidth:
    def __init__(
        self, content: IO[bytes], layout: LineLayout, charset: str | None, typed: Collection[str]
    ) -> None:
        self._layout, in_bytes = layout, layout.unit == "bytes"
        self._text = Text(content, charset or layout.charset, as_bytes=in_bytes)
        batch = layout.batch or Batch([], [])
        self._of_records = Cutter(layout.fields, self._text, typed, in_bytes=in_bytes)
        self._of_batches = Cutter(batch.fields, self._text, typed, in_bytes=in_bytes)
        self._is_never_trimmed = re.compile(pattern_of(layout.never_trimmed) or "(?!)").match
        roles = {"record": layout.records or [""], "skip": layout.skip, "header": layout.header}
        roles |= {"batch": batch.lines, "trailer": layout.trailer.lines if layout.trailer else []}
        prefixes = sorted(
            ((prefix, role) for role in roles for prefix in roles[role]), key=lambda each: -len(each[0])
        )
        # The longest prefix that fits decides.
        self._match = re.compile("|".join(f"({pattern_of([prefix])})" for prefix, _ in prefixes)).match
        self._roles = ["", *(role for _, role in prefixes)]

    def rows(self, faults: Faults) -> Iterator[Row]:
        layout, match, roles = self._layout, self._match, self._roles
        trailers, count = Trailers(layout, faults), 0
        # The cells that the present batch gives to its records.
        carried: list[str] | None = None if layout.batch else []
        with self._text.decoding():
            for count, (line, text) in enumerate(self._lines(faults), 1):
                role = roles[found.lastindex or 0] if (found := match(text)) else ""
                if count == 1 and layout.header and role != "header":
                    faults.add(f"is not the header, which starts with {' or '.join(layout.header)}", line)
                if role == "record":
                    trailers.add_record(text)
                    if carried is None:
                        faults.add("is a record, but no sound line above it opens a batch", line)
                    elif cells := self._of_records.cells(line, text, faults):
                        yield line, cells + carried
                elif role == "batch":
                    trailers.add(text)
                    carried = self._of_batches.cells(line, text, faults)
                elif role == "trailer":
                    trailers.check(line, text)
                elif role:
                    trailers.add(text, is_header=role == "header")
                else:
                    faults.add(f"starts with {quoted(text[:8])}, as none of the layout's lines does", line)
        trailers.finish()
        if count % layout.lines_per_block:
            raise Fault(
                f"has {count} lines, which fill no blocks of {layout.lines_per_block}; is one missing?"
            )

    def _lines(self, faults: Faults) -> Iterator[tuple[int, str]]:
        layout, length = self._layout, self._layout.length
        is_unbroken = self._has_no_line_ends()
        pieces = self._text.pieces(length) if is_unbroken else self._text.lines()
        for line, piece in enumerate(pieces, 1):
            text = piece.rstrip("\r\n")
            if is_unbroken and ("\n" in text or "\r" in text):
                raise Fault("has a line end, though the records above have none", line)
            if len(text) == length:
                yield line, text
            elif not text.strip(" " + _END_OF_FILE):
                continue
            elif layout.trimmed and len(text) < length and not (is_unbroken or self._is_never_trimmed(text)):
                yield line, text.ljust(length)
            else:
                hint = "is it cut off, or are the charset or the layout wrong?"
                faults.add(
                    f"has {len(text)} {layout.unit}, but the layout's lines have {length}; {hint}",
                    line,
                    option="layout",
                )

    def _has_no_line_ends(self) -> bool:
        """Whether the records follow one another with no line ends, as mainframes write them."""
        first, second, *_ = *islice(self._text.lines(), 2), ""
        is_alone = len(first) > limits.RECORD_CHARACTERS or not second.strip("\r\n" + _END_OF_FILE)
        return is_alone and len(first) >= 2 * self._layout.length
