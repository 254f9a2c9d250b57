"""A layout that `contracts.layout` has checked, in the form that the worker reads without pydantic."""

import re
from collections.abc import Iterable

from msgspec import Struct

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


class Count(Span):
    lines: list[str]


class Sum(Count):
    field: str
    wraps: bool


class Trailer(Struct):
    lines: list[str]
    counts: list[Count]
    sums: list[Sum]


class Layout(Struct):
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


def pattern_of(marks: Iterable[str]) -> str:
    """A mark is how a line starts, with ? for any one character."""
    return "|".join(re.escape(mark).replace(r"\?", ".") for mark in marks)


def whole_number(cell: str) -> int | None:
    """Digits, with a sign before or after them."""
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
