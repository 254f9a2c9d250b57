"""Reads a service's statement into rows for COPY.

Nobody can change the service's export, so only the columns in use are read, and any row may be a balance or
a summary. A fault in a row goes along with that row, and counts only if the row proves to match a record.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice, product
from typing import IO, Any, TypeAlias

import msgspec

from centercut_job_mgmt.parsing import delimited, json_records
from centercut_job_mgmt.parsing.dates import DateReader
from centercut_job_mgmt.parsing.faults import Fault, Faults, quoted
from centercut_job_mgmt.parsing.fields import Fields
from centercut_job_mgmt.parsing.fixed_width import FixedWidth, LineLayout
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row, looks_like_data, rows_to_pass
from centercut_job_mgmt.parsing.messages import Reading, Rules, StatementColumns, StatementKey, Summary
from centercut_job_mgmt.parsing.names import Names
from centercut_job_mgmt.parsing.numbers import Doubtful, NumberReader, StoredNumber
from centercut_job_mgmt.parsing.readers import parquet_file
from centercut_job_mgmt.parsing.source import Text, Unpacked
from centercut_job_mgmt.parsing.table import within_bounds
from centercut_shared.formats.status_words import STATUS_NAME, plain_word, saying_of

COLUMNS = ("row_no", "line", "match", "says", "status", "amount", "fault")
# Between the values of a match: ASCII's unit separator.
SEPARATOR = "\x1f"
# What a value may have around it, here and in a record.
SPACES = " \t\r\n\xa0"

# A row's line, and its cells by column.
Cells: TypeAlias = tuple[int, dict[str, str]]

_NULL = "\\N"
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r", "\0": "\u2400"})
_needs_escape = re.compile(r"[\\\t\n\r\0]").search
# How an export keeps a spreadsheet from taking a reference for a number.
_guarded = re.compile(r"=\"(.*)\"|'(.*?)'?").fullmatch
_is_word_character = re.compile(r"\w").match
_word_starts = re.compile(r"(?<!\w)\S").finditer
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_SHOWN_STATUS = 60


def convert_statement(
    wanted: StatementColumns, reading: Reading, content: Unpacked, output: IO[bytes], faults: Faults
) -> Summary:
    """Writes a line for each value by which a row could match. The summary names all columns."""
    source = _Source(wanted, reading, content, faults)
    rows = source.rows()
    writer, count = _RowWriter(wanted, reading, source.point_is_usual), 0
    for count, (line, cells) in enumerate(rows, 1):
        output.write(writer.lines(count, line, cells).encode(errors="backslashreplace"))
    if source.found:
        source.require_columns(None)
    if not count:
        raise Fault("has no records")
    return Summary(count, None, list(source.found), b"", [])


def _is_status(name: str) -> bool:
    return bool(STATUS_NAME.fullmatch(plain_word(name))) or plain_word(name).endswith("status")


class _Source:
    """Gives the cells in use of each row, whatever the format."""

    def __init__(self, wanted: StatementColumns, reading: Reading, content: Unpacked, faults: Faults) -> None:
        self._wanted, self._reading, self._content, self._faults = wanted, reading, content, faults
        self._names = Names(filter(None, [*wanted.needed, wanted.amount]))
        self.point_is_usual = reading.format in ("json", "jsonl", "parquet")
        # The names of all its columns, as far as it has been read.
        self.found: dict[str, None] = {}

    def rows(self) -> Iterator[Cells]:
        reading, content = self._reading, self._content
        if reading.format in ("xlsx", "xls"):
            from centercut_job_mgmt.parsing.workbook import Sheet

            return self._of_table(Sheet(content, reading, self._names).lenient_rows(), reading.columns)
        if reading.format == "parquet":
            file = parquet_file(content, reading, Fields(Rules()), self._faults)
            return self._of_objects(file.some_columns(lambda name: bool(self._used([name]))))
        if reading.layout:
            layout = msgspec.convert(reading.layout, LineLayout)
            lines = FixedWidth(content.file, layout, reading.charset, layout.names).rows(self._faults)
            return self._of_table(lines, layout.names)
        text = Text(content.file, reading.charset)
        if self.point_is_usual:
            return self._of_objects((line, values) for line, values, _ in self._json_values(text))
        dialect = delimited.find_dialect(text, reading, self._names, is_lenient=True)
        self.point_is_usual = dialect.delimiter == ","
        return self._of_table(delimited.read_rows(text, dialect), reading.columns)

    def require_columns(self, line: int | None) -> None:
        for name, why in self._wanted.needed.items():
            if name not in self.found:
                found = quoted(", ".join(filter(None, self.found)))
                raise Fault(f"the statement has no such column, and {why}; it has {found}", line, name)

    def _used(self, header: Sequence[str]) -> list[tuple[int, str]]:
        """The places and names of the columns to read. An undeclared status is read to be asked about."""
        names = self._names.respell([name.strip(SPACES) for name in header])
        self.found |= dict.fromkeys(names)
        used = [(at, name) for at, name in enumerate(names) if name in self._names.known]
        if twice := [name for _, name in used if names.count(name) > 1]:
            raise Fault(f"{names.count(twice[0])} columns have this name", field=twice[0])
        if self._wanted.status is None:
            others = [(at, name) for at, name in enumerate(names) if name not in self._names.known]
            used += [(at, name + " " * names[:at].count(name)) for at, name in others if _is_status(name)]
        return used

    def _of_table(self, source: Iterator[Row], columns: list[str] | None) -> Iterator[Cells]:
        reading = self._reading
        rows = within_bounds(source, reading)
        head = list(islice(rows, HEAD_ROWS))
        if not head:
            return
        if columns:
            above = 0 if reading.layout else rows_to_pass(head, columns, reading.header_line)
            line, header = None, columns
        else:
            above = 1 if reading.header_line else self._header_index(head) + 1
            line, header = head[above - 1]
        used = self._used(header)
        self.require_columns(line)
        for line, cells in chain(head[above:], rows):
            if cells != header:
                yield line, {name: cells[at] if at < len(cells) else "" for at, name in used}

    def _header_index(self, head: Sequence[Row]) -> int:
        """The first row with the most of the names, and not a detail above it such as `Reference,1234`."""
        ranks = [
            (self._names.count_in(cells), not any(map(looks_like_data, cells)), len(cells))
            for _, cells in head
        ]
        return ranks.index(max(ranks))

    def _of_objects(self, objects: Iterator[tuple[int, Any]]) -> Iterator[Cells]:
        last_names, used = None, []
        for line, values in objects:
            if isinstance(values, dict):
                if (names := [*values]) != last_names:
                    last_names, used = names, self._used(names)
                yield line, {name: _as_cell(values[names[at]]) for at, name in used}

    def _json_values(self, text: Text) -> Iterator[json_records.Parsed]:
        with text.decoding():
            text.rewind()
            is_object = text.block().lstrip().startswith("{")
        if self._wanted.records_at is not None or (is_object and self._reading.format == "json"):
            with text.decoding():
                text.rewind()
                whole = "".join(iter(text.block, ""))
            text = Text(io.BytesIO(_list_within(whole, self._wanted.records_at)), None)
        elif self._reading.format == "jsonl":
            return json_records.read_lines(text, self._faults)
        return iter(json_records.ArrayReader(text, self._faults))


def _as_cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | Decimal):
        return StoredNumber(f"{Decimal(value):f}" if abs(Decimal(value).adjusted()) < 100 else value)
    return "" if value is None else value if isinstance(value, str) else str(value)


def _is_list(node: msgspec.Raw) -> bool:
    return memoryview(node)[0] == ord("[")


def _list_within(document: str, pointer: str | None) -> bytes:
    """The list that the pointer names, or with no pointer the object's only list."""
    try:
        node = msgspec.json.decode(document, type=msgspec.Raw)
        if pointer is None:
            members = msgspec.json.decode(node, type=dict[str, msgspec.Raw])
            (node,) = (each for each in members.values() if _is_list(each))
        for step in (pointer or "").split("/")[1:]:
            if _is_list(node):
                node = msgspec.json.decode(node, type=list[msgspec.Raw])[int(step)]
            else:
                members = msgspec.json.decode(node, type=dict[str, msgspec.Raw])
                node = members[step.replace("~1", "/").replace("~0", "~")]
        if _is_list(node):
            return bytes(node)
    except (ValueError, LookupError, RecursionError) as error:
        if type(error) in (msgspec.DecodeError, RecursionError):
            raise Fault(f"is not valid JSON: {error}") from None
    where = "say where its list of rows is, such as records_at=/data"
    raise Fault(f"has no list at {pointer}" if pointer else f"is a JSON object; {where}", field="records_at")


def _bare(cell: str) -> str:
    """A cell without the spaces and the guard around it."""
    if type(cell) is StoredNumber:
        return cell
    cell = cell.strip(SPACES)
    if cell[:1] in ("=", "'") and (guarded := _guarded(cell)):
        return (guarded[1] or guarded[2] or "").strip(SPACES)
    return cell


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES) if _needs_escape(text) else text


class _RowWriter:
    def __init__(self, wanted: StatementColumns, reading: Reading, point_is_usual: bool) -> None:
        self._wanted, self._reading, self._point_is_usual = wanted, reading, point_is_usual
        self._amounts = NumberReader(reading.decimal_separator, point_is_usual=point_is_usual)
        self._keys = [(key.column, self._key_reader(key)) for key in wanted.keys]
        self._declared = {*wanted.needed, wanted.amount}

    def lines(self, row_no: int, line: int, cells: dict[str, str]) -> str:
        """A row has several lines only where a value is sought within its text."""
        amount, fault = self._amount(cells)
        says, status = "posted", _NULL
        if column := self._wanted.status:
            word = _bare(cells.get(column, ""))
            says, status = self._wanted.says.get(word.casefold(), "unknown"), _escaped(word[:_SHOWN_STATUS])
        elif not self._declared.issuperset(cells):
            fault = self._undeclared_status(line, cells) or fault
        values = []
        for column, read in self._keys:
            cell = cells.get(column, "")
            if isinstance(cell, Doubtful) and cell and not cell.only_as_amount:
                raise Fault(cell.reason, line, column)
            try:
                values.append(read(_bare(cell)))
            except ValueError as error:
                raise Fault.of_cell(error, line, column) from None
        rest = f"\t{says}\t{status}\t{amount}\t{_escaped(fault) if fault else _NULL}\n"
        matches = map(SEPARATOR.join, product(*values))
        return "".join([f"{row_no}\t{line}\t{_escaped(match)}{rest}" for match in matches])

    def _amount(self, cells: dict[str, str]) -> tuple[str, str | None]:
        """The amount as the records write theirs, or else its fault."""
        cell = cells.get(self._wanted.amount or "", "")
        try:
            if isinstance(cell, Doubtful):
                raise ValueError(cell.reason)
            return self._as_ours(self._amounts.digits(cell)) if (cell := _bare(cell)) else _NULL, None
        except ValueError as error:
            return _NULL, f"in the column {self._wanted.amount}, {error}"

    def _as_ours(self, digits: str) -> str:
        if self._wanted.minor_digits:
            digits = f"{Decimal(f'{digits}E-{self._wanted.minor_digits}'):f}"
        if self._wanted.is_negative:
            return digits[1:] if digits.startswith("-") else f"-{digits}"
        return digits

    def _undeclared_status(self, line: int, cells: dict[str, str]) -> str | None:
        """Refuses a statement that lists more than postings. A row that only waits matters if it matches."""
        fault = None
        for name, cell in cells.items():
            if name not in self._declared and (saying := saying_of(cell)):
                column = name.strip()
                fault = (
                    f"the column {column} says {quoted(cell)}, so not every row is a posting. Say what its "
                    f"values mean: status={column}, with posted, refused, returned and waiting"
                )
                if saying != "waiting":
                    raise Fault(fault, line, column)
        return fault

    def _key_reader(self, key: StatementKey) -> Callable[[str], list[str]]:
        """Makes the function that gives the values of a record that a cell can stand for."""
        if key.kind == "text":
            return lambda cell: [cell]
        if key.kind == "words":
            return lambda cell: _runs_of_words(cell, key.lengths)
        is_date = key.kind in ("date", "date-time")
        given = self._reading.date_order if is_date else self._reading.decimal_separator
        read = self._typed_reader(key, given)
        options = () if given else ("dmy", "mdy") if is_date else (".", ",")

        def values(cell: str) -> list[str]:
            try:
                return [read(cell)]
            except ValueError as error:
                # What an option would make readable may be a record's. Anything else is a label.
                for option in options:
                    with suppress(ValueError):
                        self._typed_reader(key, option)(cell)
                        break
                else:
                    return [cell]
                raise error

        return values

    def _typed_reader(self, key: StatementKey, option: str | None) -> Callable[[str], str]:
        if key.kind in ("date", "date-time"):
            return DateReader(option).date if key.kind == "date" else DateReader(option).moment
        numbers = NumberReader(option, point_is_usual=self._point_is_usual)

        def number(cell: str) -> str:
            digits = numbers.digits(cell)
            return _shortest(self._as_ours(digits) if key.kind == "amount" else digits, signed=key.is_signed)

        return number


def _shortest(digits: str, *, signed: bool) -> str:
    """Spells a number as the database's `number_text` does: 010.50 is 10.5."""
    whole, _, fraction = digits.lstrip("-").partition(".")
    number = f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".removesuffix(".")
    return f"-{number}" if signed and digits.startswith("-") and number != "0" else number


def _runs_of_words(text: str, lengths: Sequence[int]) -> list[str]:
    """Each run of whole words that is as long as some record's value. Banks change their letter case."""
    text = text.translate(_ASCII_LOWER)
    spans = ((word.start(), word.start() + length) for word in _word_starts(text) for length in lengths)
    runs = {text[start:end] for start, end in spans if end <= len(text) and not _is_word_character(text, end)}
    return sorted(runs) or [""]
