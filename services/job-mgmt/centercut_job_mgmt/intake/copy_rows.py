"""Writes checked records as the text that COPY reads, and keeps the file's totals."""

import decimal
import zlib
from decimal import Decimal
from hashlib import blake2b
from typing import IO, Any

import msgspec

from centercut_job_mgmt.intake import limits
from centercut_job_mgmt.intake.faults import Fault, quoted
from centercut_job_mgmt.intake.order import Order, Summary

COLUMNS = ("execution_id", "seq", "lane", "key", "amount", "body")
SHOWN_RECORDS = 10

_NULL = b"\\N"
_NO_LANE = b"\\N\t\\N"
_DIGEST_BYTES = 16
_REMEMBERED_KEYS = 65_536
_add_exactly = decimal.Context(prec=4 * limits.NUMBER_DIGITS, traps=[decimal.Inexact]).add


def _in_full(number: Decimal) -> msgspec.Raw:
    """0.0000001 and not 1E-7, unless that would take a page."""
    return msgspec.Raw(f"{number:f}" if abs(number.adjusted()) <= 2 * limits.NUMBER_DIGITS else str(number))


_encode = msgspec.json.Encoder(decimal_format=_in_full).encode
_encode_for_digest = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


class CopyRows:
    def __init__(self, order: Order, file: IO[bytes]) -> None:
        self._rules, self._write = order.rules, file.write
        self._row = b"%d\t%%d\t%%b\t%%b\t%%b\n" % order.execution_id
        self._placed: dict[str, bytes] = {}
        self._total = Decimal(0)
        self._digest = 0
        self._first_records: list[str] = []
        self.count = 0

    def add(self, line: int, values: dict[str, Any], exact: dict[str, msgspec.Raw] | None) -> None:
        key_field, amount_field = self._rules.sequence_key, self._rules.amount_field
        placed, amount = _NO_LANE, _NULL
        if key_field:
            key = values[key_field]
            placed = (type(key) is str and self._placed.get(key)) or self._place(line, key)
        if amount_field:
            amount = self._add_amount(line, values[amount_field])
        body = _encode(values | exact if exact else values)
        # A sum, so that the same records in another order, of rows or of columns, are still the same.
        self._digest += int.from_bytes(
            blake2b(_encode_for_digest(values), digest_size=_DIGEST_BYTES).digest()
        )
        self.count += 1
        if self.count <= SHOWN_RECORDS:
            self._first_records.append(body.decode())
        # JSON has no raw tab or line end, so the backslash is all that COPY needs escaped.
        self._write(self._row % (self.count, placed, amount, body.replace(b"\\", b"\\\\")))

    def summary(self, columns: list[str]) -> Summary:
        amount = f"{self._total:f}" if self._rules.amount_field else None
        return Summary(
            self.count, amount, columns, self._digest.to_bytes(_DIGEST_BYTES + 8), self._first_records
        )

    def _place(self, line: int, value: object) -> bytes:
        """The lane and key columns. The first keys get a lane each, so that few keys never share one."""
        key = self._key_text(line, value)
        if placed := self._placed.get(key):
            return placed
        lanes, known, encoded = self._rules.lanes, len(self._placed), key.encode()
        if len(encoded) > limits.KEY_BYTES or b"\0" in encoded:
            message = f"the sequence_key must have {limits.KEY_BYTES} bytes at most, and no NUL"
            raise Fault(message, line, self._rules.sequence_key)
        lane = known if known < lanes else zlib.crc32(encoded) % lanes
        placed = b"%d\t%b" % (lane, encoded if key.isalnum() else _escape(encoded))
        if known < _REMEMBERED_KEYS:
            self._placed[key] = placed
        return placed

    def _key_text(self, line: int, value: object) -> str:
        if value is None or isinstance(value, dict | list):
            raise Fault("the sequence_key must be text or a number", line, self._rules.sequence_key)
        if key := value.strip() if isinstance(value, str) else _encode(value).decode():
            return key
        raise Fault("is empty, and it is the job's sequence_key", line, self._rules.sequence_key)

    def _add_amount(self, line: int, value: object) -> bytes:
        """Text has been through a `NumberReader`, unless the DTO makes a date of it."""
        try:
            if type(value) is str:
                self._total = _add_exactly(self._total, Decimal(value))
                return value.encode()
            if type(value) is Decimal or type(value) is int:
                amount = Decimal(value)
                if -int(amount.as_tuple().exponent) <= limits.NUMBER_DIGITS > amount.adjusted():
                    self._total = _add_exactly(self._total, amount)
                    return str(amount).encode()
        except decimal.InvalidOperation:
            pass
        message = (
            f"{quoted(_encode(value).decode())} is not a number of {limits.NUMBER_DIGITS} digits at most"
        )
        raise Fault(message, line, self._rules.amount_field)


def _escape(text: bytes) -> bytes:
    return text.replace(b"\\", b"\\\\").replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")
