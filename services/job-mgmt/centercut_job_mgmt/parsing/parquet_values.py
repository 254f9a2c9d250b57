"""A Parquet column as the values that JSON would give: exact numbers, and dates in ISO form."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import msgspec
import pyarrow
from pyarrow import types

from centercut_job_mgmt.parsing.faults import Fault, quoted
from centercut_job_mgmt.parsing.fields import Fields
from centercut_job_mgmt.parsing.json_records import parse_value
from centercut_job_mgmt.parsing.numbers import StoredNumber, looks_computed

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
    """Through text, which is exact, and ten times as quick as pyarrow's own decimals and dates."""
    kind = column.type
    as_text: Callable[[str], object] = StoredNumber if name in fields.readers else str
    if types.is_nested(kind):
        return column.to_pylist(), _nested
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


def _nested(value: object) -> Any:
    return parse_value(_encode(value).decode())
