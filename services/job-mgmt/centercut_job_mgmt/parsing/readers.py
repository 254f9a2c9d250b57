"""Chooses the options and the reader for a file's format, and gives its records, not yet typed."""

from collections.abc import Iterator
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from centercut_job_mgmt.parsing import delimited, json_records, limits
from centercut_job_mgmt.parsing.faults import Fault, Faults, PastLimit
from centercut_job_mgmt.parsing.fields import Fields, Record
from centercut_job_mgmt.parsing.fixed_width import FixedWidth, LineLayout
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.numbers import Doubtful, StoredNumber
from centercut_job_mgmt.parsing.source import Text, Unpacked, first_bytes
from centercut_job_mgmt.parsing.table import RowSource, Table
from centercut_job_mgmt.parsing.totals_rows import checked_for_totals
from centercut_shared.formats.input_files import Format
from centercut_shared.formats.spreadsheet import LEDGER_PREFIX

if TYPE_CHECKING:
    from centercut_job_mgmt.parsing.parquet import Parquet

_FOR_ALL = ("decimal_separator", "date_order")
_FOR_TABLES = ("header_line", "last_line", "columns", "totals_row")
_FOR_TEXT = ("charset", "delimiter", "layout", *_FOR_TABLES)
_APPLYING: dict[Format, tuple[str, ...]] = {"csv": _FOR_TEXT, "tsv": _FOR_TEXT, "parquet": ("last_line",)}
_APPLYING |= dict.fromkeys(("xlsx", "xls"), ("sheet", "hidden_rows", *_FOR_TABLES))
_FOR_LAYOUTS = ("charset", "layout", "last_line", "totals_row")


def settled(given: Reading, content: Unpacked) -> Reading:
    """The options that this file is read by: the upload's own, and then those of the job's `input`."""
    reading, usual = replace(given, format=content.format), given.usual
    applying = _APPLYING.get(content.format, ())
    if usual and not _is_export(content):
        if given.layout is None and (given.columns or given.delimiter):
            usual = replace(usual, layout=None)
        if given.columns:  # The job's header line would be a record of this file.
            usual = replace(usual, header_line=None)
        if "layout" in applying and (given.layout or (given.layout is None and usual.layout)):
            applying = _FOR_LAYOUTS
        if given.layout and given.layout["charset"]:
            usual = replace(usual, charset=None)
        # In any format, every row may be a record.
        for_all = (*_FOR_ALL, "totals_row") if usual.totals_row == "none" else _FOR_ALL
        missing = [name for name in (*for_all, *applying) if getattr(given, name) is None]
        reading = replace(reading, **{name: getattr(usual, name) for name in missing})
    if reading.layout and "layout" in applying:
        applying = _FOR_LAYOUTS
    # Passing over one of these would send other records than were meant.
    for name in ("layout", *_FOR_TABLES):
        if (value := getattr(reading, name)) and name not in applying and value != "none":
            what = "a layout's file" if applying is _FOR_LAYOUTS else content.format
            raise Fault(f"applies only to a table with a header, and not to {what}", field=name, option=name)
    return reading


def _is_export(content: Unpacked) -> bool:
    """Whether it is centercut's own export, which is not written as the job's usual files are."""
    return LEDGER_PREFIX.encode() in first_bytes(content.file, 2**16).partition(b"\n")[0]


def parquet_file(content: Unpacked, reading: Reading, fields: Fields, faults: Faults) -> "Parquet":
    if not find_spec("pyarrow"):
        raise Fault("is Parquet, which job-mgmt reads only when installed as centercut[parquet]")
    from centercut_job_mgmt.parsing.parquet import Parquet

    return Parquet(content, reading, fields, faults)


class Readers:
    def __init__(self, reading: Reading, fields: Fields, faults: Faults) -> None:
        self._reading, self._fields, self._faults = reading, fields, faults
        self._respell = lru_cache(64)(self._learn_names)
        self.columns: dict[str, None] = {}
        self.table: Table | None = None

    def records(self, content: Unpacked) -> Iterator[Record]:
        reading, fields = self._reading, self._fields
        if reading.format in ("xlsx", "xls"):
            return self._workbook_records(content)
        if reading.format == "parquet":
            return self._parquet_records(content)
        if reading.layout:
            return self._fixed_width_records(content, msgspec.convert(reading.layout, LineLayout))
        text = Text(content.file, reading.charset)
        if reading.format in ("json", "jsonl"):
            fields.choose_readers(reading, point_is_usual=True)
            return checked_for_totals(partial(self._json_records, text), reading, fields, self._faults)
        dialect = delimited.find_dialect(text, reading, fields.names)
        fields.choose_readers(reading, point_is_usual=dialect.delimiter == ",")
        return self._table_records(lambda _: delimited.read_rows(text, dialect), reading)

    def _table_records(self, rows: RowSource, reading: Reading) -> Iterator[Record]:
        self.table = Table(rows, reading, self._fields, self._faults)
        self.columns = dict.fromkeys(self.table.columns)
        return self.table.records()

    def _fixed_width_records(self, content: Unpacked, layout: LineLayout) -> Iterator[Record]:
        self._fields.choose_readers(self._reading, point_is_usual=False)
        if layout.trailer and self._reading.last_line:
            raise Fault("would leave the layout's trailer unchecked", field="last_line", option="last_line")
        names = layout.names
        spellings = zip(names, self._fields.names.respell(names), strict=True)
        typed = [name for name, spelled in spellings if spelled in self._fields.readers]
        file = FixedWidth(content.file, layout, self._reading.charset, typed)
        # Where a trailer vouches for the records, none of them is in doubt.
        totals_row = "none" if layout.trailer else self._reading.totals_row
        return self._table_records(
            file.rows, msgspec.structs.replace(self._reading, columns=names, totals_row=totals_row)
        )

    def _workbook_records(self, content: Unpacked) -> Iterator[Record]:
        # Imported here: most uploads are text, and each starts a process.
        from centercut_job_mgmt.parsing.workbook import Sheet

        fields = self._fields
        fields.choose_readers(self._reading, point_is_usual=False)
        sheet = Sheet(content, self._reading, fields.names)
        for line, values, exact in self._table_records(sheet.rows, self._reading):
            if line in sheet.hidden_lines and self._reading.hidden_rows is None:
                remedy = "Say whether hidden rows are records, with hidden_rows=send or hidden_rows=leave_out"
                raise Fault(f"is hidden, by a filter or by hand. {remedy}", line, option="hidden_rows")
            doubts = {name: cell for name, cell in values.items() if isinstance(cell, Doubtful)}
            for name, cell in doubts.items():
                if name == fields.amount_field or not cell.only_as_amount:
                    self._faults.add(cell.reason, line, name)
                    break
                values[name] = StoredNumber(cell)
            else:
                for name in values.keys() - fields.readers.keys() - (exact or {}).keys():
                    values[name] = str(values[name])  # No reader will look at what kind of cell it was.
                yield line, values, exact

    def _parquet_records(self, content: Unpacked) -> Iterator[Record]:
        self._fields.choose_readers(self._reading, point_is_usual=True)
        file = parquet_file(content, self._reading, self._fields, self._faults)
        records = file.records()
        self.columns = dict.fromkeys(file.columns)
        return records

    def _json_records(self, file: Text, faults: Faults) -> Iterator[Record]:
        read = json_records.ArrayReader if self._reading.format == "json" else json_records.read_lines
        for line, values, text in read(file, faults):
            try:
                yield self._json_record(line, values, text)
            except ValueError as error:
                faults.add(str(error), line)

    def _json_record(self, line: int, values: Any, text: str) -> Record:
        if not isinstance(values, dict):
            is_array = isinstance(values, list) and self._reading.format == "jsonl"
            raise ValueError("is not a JSON object" + "; send an array as application/json" * is_array)
        exact = json_records.exact_fields(values, text)
        if spellings := self._respell(tuple(values)):
            values = {spellings.get(name, name): value for name, value in values.items()}
            exact = {spellings.get(name, name): value for name, value in exact.items()}
        return line, values, exact

    def _learn_names(self, names: tuple[str, ...]) -> dict[str, str]:
        """Adds a record's fields to the columns, and returns those that are spelled otherwise."""
        spelled = self._fields.names.respell(names)
        if len(set(spelled)) < len(spelled):
            raise ValueError("has one field twice, in two spellings")
        self.columns |= dict.fromkeys(spelled)
        if len(self.columns) > limits.FIELDS:
            raise PastLimit(f"the records have more than {limits.FIELDS} different fields")
        if max(map(len, names), default=0) > limits.FIELD_NAME_CHARACTERS:
            raise ValueError(f"has a field name of more than {limits.FIELD_NAME_CHARACTERS} characters")
        return {old: new for old, new in zip(names, spelled, strict=True) if old != new}
