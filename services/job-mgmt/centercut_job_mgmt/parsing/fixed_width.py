"""The rows of a fixed-width file, as its layout cuts them."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from operator import itemgetter
from typing import IO

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, Faults, quoted
from centercut_job_mgmt.parsing.header import Row
from centercut_job_mgmt.parsing.layout import Layout, pattern_of, whole_number, with_point
from centercut_job_mgmt.parsing.numbers import StoredNumber
from centercut_job_mgmt.parsing.source import Text
from centercut_job_mgmt.parsing.trailer import Trailers

_END_OF_FILE = "\x1a"


class FixedWidth:
    def __init__(
        self, content: IO[bytes], layout: Layout, charset: str | None, typed: Collection[str]
    ) -> None:
        self._layout, self._in_bytes = layout, layout.unit == "bytes"
        self._text = Text(content, charset or layout.charset, as_bytes=self._in_bytes)
        self._cut = itemgetter(*(field.place for field in layout.fields), slice(0))  # Always gives a tuple.
        self._numbers = [
            (at, field.decimals, StoredNumber if field.name in typed else str)
            for at, field in enumerate(layout.fields)
            if field.decimals is not None
        ]
        roles = {"record": layout.records or [""], "skip": layout.skip, "header": layout.header}
        roles["trailer"] = layout.trailer.lines if layout.trailer else []
        marks = sorted(
            ((mark, role) for role in roles for mark in roles[role]), key=lambda each: -len(each[0])
        )
        # The longest mark that fits decides.
        self._match = re.compile("|".join(f"({pattern_of([mark])})" for mark, _ in marks)).match
        self._roles = ["", *(role for _, role in marks)]

    def rows(self, faults: Faults) -> Iterator[Row]:
        layout, match, roles, trailers = (
            self._layout,
            self._match,
            self._roles,
            Trailers(self._layout, faults),
        )
        count = 0
        with self._text.decoding():
            for count, (line, text) in enumerate(self._lines(faults), 1):
                role = roles[found.lastindex or 0] if (found := match(text)) else ""
                if count == 1 and layout.header and role != "header":
                    faults.add(f"is not the header, which starts with {' or '.join(layout.header)}", line)
                if role == "record":
                    trailers.add_record(text)
                    if cells := self._cells(line, text, faults):
                        yield line, cells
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
            elif layout.trimmed and len(text) < length and not is_unbroken:
                yield line, text.ljust(length)
            else:
                hint = "is it cut off, or are the charset or the layout wrong?"
                faults.add(
                    f"has {len(text)} {layout.unit}, but the layout's lines have {length}; {hint}", line
                )

    def _has_no_line_ends(self) -> bool:
        """As mainframes write them."""
        first, second, *_ = *islice(self._text.lines(), 2), ""
        is_alone = len(first) > limits.RECORD_CHARACTERS or not second.strip("\r\n" + _END_OF_FILE)
        return is_alone and len(first) >= 2 * self._layout.length

    def _cells(self, line: int, text: str, faults: Faults) -> list[str] | None:
        pieces = self._cut(text)[:-1]
        if self._in_bytes and not text.isascii():
            try:
                pieces = self._text.decode("\n".join(pieces)).split("\n")
            except UnicodeError:
                self._refuse_bytes(line, pieces, faults)
                return None
        cells = [*map(str.strip, pieces)]
        for at, decimals, kind in self._numbers:
            if cell := cells[at]:
                if (number := whole_number(cell)) is None:
                    message = f"{quoted(cell)} is not a number in digits, with {decimals} implied decimals"
                    faults.add(message, line, self._layout.fields[at].name)
                    return None
                cells[at] = kind(with_point(number, decimals))
        return cells

    def _refuse_bytes(self, line: int, pieces: tuple[str, ...], faults: Faults) -> None:
        for field, piece in zip(self._layout.fields, pieces, strict=True):
            try:
                self._text.decode(piece)
            except UnicodeError:
                hint = "the charset is another, or the field's edge cuts a character in two"
                faults.add(f"is not {self._text.charset} text: {hint}", line, field.name)
                return
        faults.add(f"is not {self._text.charset} text", line)
