"""The two forms of an export. Neither parses a number, so every digit stays as it was registered."""

import codecs
import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

import msgspec
from asyncpg import Record

from centercut_shared.formats.spreadsheet import LEDGER_PREFIX, guard_cell, record_to_cells

# Valid inside a JSON string, but line ends to str.splitlines and its like.
_UNICODE_LINE_ENDS = {char.encode(): rb"\u%04x" % ord(char) for char in "\x85\u2028\u2029"}


class Line(msgspec.Struct, gc=False):
    seq: int
    state: str
    error_code: str | None
    http_status: int | None
    node: str | None
    record: msgspec.Raw
    response: str | None
    round_no: int
    moved: bool
    at: datetime | None
    notes: msgspec.Raw
    captured: msgspec.Raw
    corrected_in: int | None


@dataclass(frozen=True)
class JsonLines:
    media_type: ClassVar[str] = "application/x-ndjson"
    round_numbers: Mapping[int, int]

    def head(self) -> bytes:
        return b""

    def rows(self, batch: Sequence[Record]) -> bytes:
        lines = [line_of(row, self.round_numbers[row["execution_id"]]) for row in batch]
        text = msgspec.json.Encoder().encode_lines(lines)
        for line_end, escape in _UNICODE_LINE_ENDS.items():
            text = text.replace(line_end, escape)
        return text

    def broken_end(self, message: str) -> bytes:
        """The last line of an export that broke off. It is no JSON, so that every reader notices."""
        return f"{message}\n".encode()


def line_of(row: Record, round_no: int) -> Line:
    state, code, status, node, response, moved, at, notes, captured, corrected_in, body, seq = row[:12]
    learnt = _on_one_line(notes or "[]"), _on_one_line(captured or "{}"), corrected_in
    return Line(seq, state, code, status, node, _on_one_line(body), response, round_no, moved, at, *learnt)


def _on_one_line(json_text: str) -> msgspec.Raw:
    """Drops the line breaks, which in JSON can only be white space."""
    return msgspec.Raw(json_text.replace("\n", "").replace("\r", ""))


@dataclass(frozen=True)
class Csv:
    media_type: ClassVar[str] = "text/csv; charset=utf-8"
    OUTCOME: ClassVar[Sequence[str]] = ("seq", "state", "error_code")
    DETAILS: ClassVar[Sequence[str]] = ("http_status", "node", "response", "round_no", "moved", "at", "notes")
    round_numbers: Mapping[int, int]
    columns: Sequence[str]
    captured: Sequence[str] = ()
    # The result file, for those who sent the input, has no replies, nodes or operators' notes.
    has_details: bool = True
    source: str = ""

    def head(self) -> bytes:
        """The header row, after a byte-order mark: without one, Excel assumes a legacy code page."""
        ours = [*self.OUTCOME, *(self.DETAILS if self.has_details else ()), "types", "corrected_in", "origin"]
        ours += [f"captured_{name}" for name in self.captured]
        names = [*self.columns, *(LEDGER_PREFIX + name for name in ours)]
        return codecs.BOM_UTF8 + _write_csv([map(guard_cell, names)])

    def rows(self, batch: Sequence[Record]) -> bytes:
        return _write_csv(map(self._cells, batch))

    def broken_end(self, message: str) -> bytes:
        """The last line of an export that broke off. Its quote is left open, so registration refuses it."""
        return f'"{message}\r\n'.encode()

    def _cells(self, row: Record) -> list[object]:
        state, code, status, node, response, moved, at, notes, captured, corrected_in = row[:10]
        body, seq, execution_id = row[10:13]
        own, types = record_to_cells(body, self.columns)
        cells: list[object] = [*map(guard_cell, own), seq, state, code and guard_cell(code)]
        if self.has_details:
            cells += status, node and guard_cell(node), response and guard_cell(response)
            cells += self.round_numbers[execution_id], "true" if moved else "false", at and at.isoformat()
            cells.append(notes and guard_cell(notes))
        cells += guard_cell(types), corrected_in, f"{self.source}/{seq}"
        if self.captured:
            cells += map(guard_cell, record_to_cells(captured or "{}", self.captured)[0])
        return cells


def _write_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
