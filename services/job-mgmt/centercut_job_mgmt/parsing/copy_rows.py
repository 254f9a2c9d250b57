"""Writes checked records as the text that COPY reads, and keeps the file's totals."""

import decimal
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from hashlib import blake2b
from itertools import chain, count, repeat
from operator import itemgetter
from typing import IO, Any
from zlib import crc32

import msgspec

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, quoted
from centercut_job_mgmt.parsing.fields import Record
from centercut_job_mgmt.parsing.messages import Lines, Origins, ParseRequest, Summary
from centercut_shared.formats.input_files import TEXT_FORMATS


class KeyLanes:
    """Gives each sequence key its lane. The first keys get a lane each, so that few keys never share one."""

    def __init__(self, field: str, lanes: int) -> None:
        self._field, self._lanes = field, lanes
        self._first: dict[bytes, int] = {}

    def place(self, records: Sequence[dict[str, Any]]) -> tuple[list[int], list[bytes]]:
        """The lane of each, and its key as COPY reads it."""
        values = map(itemgetter(self._field), records)
        keys = [each.strip().encode() if isinstance(each, str) else self._as_text(each) for each in values]
        if not all(keys):
            raise Fault("is empty, and it is the job's sequence_key", field=self._field)
        column = b"\0".join(keys)
        if max(map(len, keys)) > limits.KEY_BYTES or column.count(0) >= len(keys):
            message = f"the sequence_key must have {limits.KEY_BYTES} bytes at most, and no NUL"
            raise Fault(message, field=self._field)
        first, lanes = self._first, self._lanes
        for key in keys:
            if len(first) == lanes:
                break
            first.setdefault(key, len(first))
        return [first[key] if key in first else crc32(key) % lanes for key in keys], _escape(column).split(
            b"\0"
        )

    def _as_text(self, value: object) -> bytes:
        if value is None or isinstance(value, dict | list):
            raise Fault("the sequence_key must be text or a number", field=self._field)
        return _encode(value)


def _escape(text: bytes) -> bytes:
    return text.replace(b"\\", b"\\\\").replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")


SHOWN_RECORDS = 10
_MOST_SHOWN_BYTES = 16 * 2**20

_NULL = b"\\N"
_DIGEST_BYTES = 16
_EXACT = decimal.Context(prec=4 * limits.NUMBER_DIGITS, traps=[decimal.Inexact])


def _in_full(number: Decimal) -> msgspec.Raw:
    """Writes 0.0000001 and not 1E-7, unless that would take a page."""
    return msgspec.Raw(f"{number:f}" if abs(number.adjusted()) <= 2 * limits.NUMBER_DIGITS else str(number))


_encode = msgspec.json.Encoder(decimal_format="number").encode
_encode_in_full = msgspec.json.Encoder(decimal_format=_in_full).encode
_encode_for_digest = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


class CopyRows:
    def __init__(self, request: ParseRequest, file: IO[bytes]) -> None:
        rules = request.rules
        self._write: Callable[[bytes], int] = file.write
        placed = b"%d\t%b" if rules.sequence_key else b"\\N\t\\N"
        self._row = b"%d\t%%d\t%b\t%%b\t%%b\n" % (request.execution_id, placed)
        self._makes_decimals = rules.schema is not None or request.reading.format not in TEXT_FORMATS
        self._lanes = KeyLanes(rules.sequence_key, rules.lanes) if rules.sequence_key else None
        self._amount_field = rules.amount_field
        self._total, self._count, self._digest = Decimal(0), 0, 0
        self._first_records: list[str] = []
        self._records_to_show = max(SHOWN_RECORDS, rules.batch_size)
        self._lines = Lines()

    def add(self, batch: Sequence[Record]) -> int:
        """Writes the whole batch or none of it, and returns the bytes. A fault is worded for one record."""
        lines, records, _ = zip(*batch, strict=True)
        placed = self._lanes.place(records) if self._lanes else ()
        amounts, total = self._amounts(records)
        bodies = self._bodies([values | exact if exact else values for _, values, exact in batch])
        self._digest += _digest_of(records)
        self._total = total
        self._lines.add(self._count + 1, lines)
        self._first_records += map(bytes.decode, bodies[: self._records_to_show - len(self._first_records)])
        if self._count < self._records_to_show and sum(map(len, self._first_records)) > _MOST_SHOWN_BYTES:
            self._records_to_show = max(SHOWN_RECORDS, len(self._first_records))
        # JSON has no raw tab or line end, so the backslash is all that COPY needs escaped.
        escaped = b"\n".join(bodies).replace(b"\\", b"\\\\").split(b"\n")
        rows = zip(count(self._count + 1), *placed, amounts, escaped, strict=False)
        self._count += len(batch)
        return self._write(self._row * len(batch) % tuple(chain.from_iterable(rows)))

    def stop_writing(self) -> None:
        """For a file that is refused in any case: its further records are only checked."""
        self._write = len

    def summary(self, columns: list[str], origins: Origins) -> Summary:
        amount = f"{self._total:f}" if self._amount_field else None
        digest, provenance = self._digest.to_bytes(_DIGEST_BYTES + 8), (self._lines.jumps, origins.packed())
        return Summary(self._count, amount, columns, digest, self._first_records, *provenance)

    def _bodies(self, records: list[dict[str, Any]]) -> list[bytes]:
        bodies = list(map(_encode, records))
        if self._makes_decimals and b"E-" in b"".join(bodies):
            pairs = zip(records, bodies, strict=True)
            return [_encode_in_full(record) if b"E-" in body else body for record, body in pairs]
        return bodies

    def _amounts(self, records: Sequence[dict[str, Any]]) -> tuple[Iterable[bytes], Decimal]:
        """The records' amounts as COPY reads them, and the file's new total.

        Text has been through a `NumberReader`, unless the DTO makes a date of it.
        """
        if not (field := self._amount_field):
            return repeat(_NULL), self._total
        texts = list(map(str, map(itemgetter(field), records)))
        column = "\n".join(texts)
        try:
            amounts = list(map(Decimal, texts))
        except decimal.InvalidOperation:
            amounts = []
        are_short = max(map(len, texts)) <= limits.NUMBER_DIGITS and "E" not in column
        if not (amounts and (are_short or all(map(_is_within_limits, amounts)))):
            shown = quoted(_encode(records[0][field]).decode())
            message = f"{shown} is not a number with {limits.NUMBER_DIGITS} digits at most on either side"
            raise Fault(f"{message} of the point", field=field)
        with decimal.localcontext(_EXACT):
            return list(map(str.encode, texts)), sum(amounts, self._total)


def _digest_of(records: Iterable[dict[str, Any]]) -> int:
    """Sums the records' hashes, so that another order of rows or of columns gives the same digest."""
    total, new_hash, as_number = 0, blake2b(digest_size=_DIGEST_BYTES).copy, int.from_bytes
    for text in map(_encode_for_digest, records):
        record_hash = new_hash()
        record_hash.update(text)
        total += as_number(record_hash.digest())
    return total


def _is_within_limits(amount: Decimal) -> bool:
    return max(-int(amount.as_tuple().exponent), amount.adjusted() + 1) <= limits.NUMBER_DIGITS
