"""Reads a Parquet file a batch at a time, with exact numbers and ISO dates. Its rows count as lines."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec
import pyarrow
import pyarrow.parquet
from pyarrow import types

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, Faults, PastLimit, quoted
from centercut_job_mgmt.parsing.fields import Fields, Record
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row
from centercut_job_mgmt.parsing.json_records import parse_value
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.numbers import StoredNumber, looks_computed
from centercut_job_mgmt.parsing.source import Unpacked, record_too_long
from centercut_job_mgmt.parsing.totals_rows import TotalsRows, as_cells

_BATCH_ROWS = 1024
# What a value takes in a record at the least, beside its name. A run of equal values takes none in the file.
_VALUE_BYTES = 16
_DAMAGE = (pyarrow.ArrowException, OSError, ValueError, OverflowError)


class Parquet:
    def __init__(self, content: Unpacked, reading: Reading, fields: Fields, faults: Faults) -> None:
        self._limit, self._reading, self._fields, self._faults = content.limit, reading, fields, faults
        try:
            self._file = pyarrow.parquet.ParquetFile(
                content.file,
                buffer_size=2**16,
                pre_buffer=False,
                page_checksum_verification=True,
                # In nanoseconds, a time outside the years 1677 to 2262 silently wraps around.
                coerce_int96_timestamp_unit="us",
            )
            stored = self._file.schema_arrow.names
            self._check_size(stored)
        except _DAMAGE as error:
            raise _damaged(error) from None
        # pandas stores a frame's row numbers as a column.
        self._stored = {at: name for at, name in enumerate(stored) if not name.startswith("__index_level_")}
        self._places, self.columns = [*self._stored], [*self._stored.values()]

    def some_columns(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's line and values. The other columns are not looked at."""
        self._places = [at for at, name in self._stored.items() if is_wanted(name)]
        self.columns = [self._stored[at] for at in self._places]
        return ((line, dict(zip(self.columns, row, strict=True))) for line, row in self._rows())

    def records(self) -> Iterator[Record]:
        self.columns = self._fields.names.of_columns(self.columns, None)
        return self._records()

    def _records(self) -> Iterator[Record]:
        if not self._fields.has_columns(self.columns, None, self._faults):
            return
        names, omitted = self.columns, self._fields.omitted_when_null(self.columns)
        totals = TotalsRows(names, [*islice(self._text_rows(), HEAD_ROWS)], self._fields, self._reading)
        line, row, glance = 0, (), totals.glance_at_values
        for line, row in self._rows():
            glance(row)
            values = dict(zip(names, row))  # noqa: B905  The keyword costs more than the zip.
            for name in omitted:
                if values[name] is None:
                    del values[name]
            yield line, values, {}
        if line:
            totals.refuse((line, as_cells(row)), line, self._text_rows, self._faults)

    def _check_size(self, names: list[str]) -> None:
        about = self._file.metadata
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        rows = sum(group.num_rows for group in groups)
        as_records = rows * sum(len(name) + _VALUE_BYTES for name in names)
        if (
            max(as_records, sum(group.total_byte_size for group in groups)) > self._limit
            or rows > limits.LINES
        ):
            raise self._too_large()

    def _too_large(self) -> PastLimit:
        return PastLimit(f"is larger than {self._limit:,} bytes, or {limits.LINES:,} rows, when unpacked")

    def _rows(self) -> Iterator[tuple[int, Any]]:
        line, size, last = 1, 0, self._reading.last_line or limits.LINES
        for batch in self._batches():
            if (size := size + batch.nbytes) > self._limit:
                raise self._too_large()
            columns = [
                values_of(batch.column(at), name, line, self._fields)
                for at, name in zip(self._places, self.columns, strict=True)
            ]
            rows = [*zip(*columns, strict=True)]
            if batch.nbytes > limits.RECORD_CHARACTERS:
                _check_lengths(rows, line)
            yield from zip(range(line, last + 1), rows, strict=False)
            if (line := line + len(rows)) > last:
                return
        if self.columns and line - 1 != self._file.metadata.num_rows:
            raise _damaged(ValueError(f"it states {self._file.metadata.num_rows} rows, and holds {line - 1}"))

    def _batches(self) -> Iterator[Any]:
        try:
            for batch in self._file.iter_batches(_BATCH_ROWS, use_threads=False):
                batch.validate(full=True)
                # A dictionary's text counts as often as it is used.
                yield pyarrow.table([*map(_plain, batch.columns)], names=batch.schema.names)
        except _DAMAGE as error:
            raise _damaged(error) from None

    def _text_rows(self) -> Iterator[Row]:
        return ((line, as_cells(row)) for line, row in self._rows())


def _plain(column: Any) -> Any:
    return column.dictionary_decode() if pyarrow.types.is_dictionary(column.type) else column


def _check_lengths(rows: list[tuple[object, ...]], first_line: int) -> None:
    for line, row in enumerate(rows, first_line):
        if sum(map(len, as_cells(row))) > limits.RECORD_CHARACTERS:
            raise record_too_long(line)


def _damaged(error: Exception) -> Exception:
    if isinstance(error, MemoryError):
        return error
    return Fault(f"is not a Parquet file, or is cut off, damaged or encrypted: {quoted(error)}")


# From here on, a float of that many bits no longer holds every whole number.
_EXACT_BELOW = {16: 2**11, 32: 2**24, 64: 2**53}
_encode = msgspec.json.Encoder(decimal_format="number").encode


def values_of(column: Any, name: str, first_line: int, fields: Fields) -> list[Any]:
    try:
        values, read = _stored(column, name, fields)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError, ValueError, OverflowError) as error:
        message = f"holds {quoted(column.type)} that cannot be read ({quoted(error)}); write it as text"
        raise Fault(message, field=name) from None
    if read is None:
        return values
    done: list[Any] = []
    try:
        done.extend(
            (None if each is None else read(each) for each in values)
            if column.null_count
            else map(read, values)
        )
    except (ValueError, TypeError) as error:
        raise Fault(str(error), first_line + len(done), name) from None
    return done


def _stored(column: Any, name: str, fields: Fields) -> tuple[list[Any], Callable[[Any], object] | None]:
    """Reads a column through text, which is exact, and ten times as quick as pyarrow's decimals and dates."""
    kind = column.type
    as_text: Callable[[str], object] = StoredNumber if name in fields.readers else str
    if types.is_nested(kind):
        return column.to_pylist(), lambda value: parse_value(_encode(_nested(value, kind)).decode())
    if isinstance(kind, pyarrow.BaseExtensionType):
        return column.to_pylist(), str
    if (types.is_integer(kind) or types.is_boolean(kind)) and not fields.is_text(name):
        return column.to_pylist(), None
    if types.is_timestamp(kind):
        in_utc = column.cast(pyarrow.timestamp(kind.unit, kind.tz and "UTC"))
        return in_utc.cast(pyarrow.string()).to_pylist(), _moment
    if types.is_duration(kind):
        raise ValueError("a duration has no one spelling")
    texts: list[Any] = column.cast(pyarrow.string()).to_pylist()
    if types.is_decimal(kind):
        return texts, (lambda text: as_text(f"{Decimal(text):f}")) if fields.is_text(name) else Decimal
    if types.is_floating(kind):
        return texts, lambda text: _float(text, kind.bit_width, name, fields, as_text)
    if types.is_temporal(kind) and max(filter(None, texts), default="").startswith("<"):
        raise ValueError("a date is out of range")
    return texts, None


def _moment(text: str) -> str:
    if text[0] == "<":
        raise ValueError("is out of range")
    moment, zone = text.replace(" ", "T").removesuffix("Z"), "Z" * text.endswith("Z")
    return (moment.rstrip("0").removesuffix(".") if "." in moment else moment) + zone


def _float(text: str, bits: int, name: str, fields: Fields, as_text: Callable[[str], object]) -> object:
    number = Decimal(text)
    if not number.is_finite():
        raise ValueError(f"{text} is not a number")
    digits, is_amount = f"{number:f}", name == fields.amount_field
    if is_amount or name in fields.identifiers:
        too_large = abs(number) * (100 if is_amount else 1) >= _EXACT_BELOW[bits]
        if too_large or looks_computed(digits):
            raise ValueError(f"{text} is a float, and not exact; write the column as a decimal or as text")
    return as_text(digits) if fields.is_text(name) else Decimal(digits)


def _nested(value: Any, kind: Any) -> Any:
    """Gives each float within a value its own digits. As Python's, a float32's 0.1 is 0.10000000149."""
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{value} is not a number")
        is_narrow = types.is_float32(kind) or types.is_float16(kind)
        return Decimal(pyarrow.scalar(value, kind).cast(pyarrow.string()).as_py()) if is_narrow else value
    if value is None or not types.is_nested(kind):
        return value
    if types.is_struct(kind):
        return {field.name: _nested(value[field.name], field.type) for field in kind}
    if types.is_map(kind):
        return [(key, _nested(item, kind.item_type)) for key, item in value]
    return [_nested(item, kind.value_type) for item in value]
