"""The formats of a placeholder, as in `{amount|minor}`. None of them rounds, and none makes a float.

Each takes a value as JSON text and gives JSON text. For a value that does not fit it raises ValueError,
with the rest of a sentence that begins with the field.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial

import msgspec

Convert = Callable[[bytes], bytes]

MINOR = "minor"
NAMES = (MINOR, "decimals", "number", "date")
NO_CURRENCY = "uses |minor, so the job needs a currency that has a minor unit"
_MOST_DECIMALS = 30
# Those that mean the same on every system.
_DATE_CODES = "YymdHMSfjzbBaA"
_DATE_PATTERN = re.compile(rf"(?:[^%]|%[%{_DATE_CODES}])+")
_ISO_DATE = re.compile(rb'"([1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?)"')
_PLAIN_NUMBER = re.compile(rb'"?([+-]?)(\d+)(?:\.(\d+))?"?')
# Only as a JSON number. In text, an exponent is the trace of a spreadsheet that has dropped digits.
_WITH_EXPONENT = re.compile(rb"-?[\d.]+[eE][+-]?\d{1,3}")


def check_format(text: str) -> None:
    """Raises ValueError if it is no format, with the rest of a sentence about a template."""
    _converter(text, 0)


def converter(formats: Sequence[str], currency_decimals: int | None) -> Convert:
    """Applies the formats from left to right. A null stays a null."""
    steps = [_converter(text, currency_decimals) for text in formats]

    def convert(value: bytes) -> bytes:
        if value != b"null":
            for step in steps:
                value = step(value)
        return value

    return convert


def _converter(text: str, currency_decimals: int | None) -> Convert:
    name, _, argument = text.partition(":")
    if text == "number":
        return _number
    if text == MINOR:
        if currency_decimals is None:
            raise ValueError(NO_CURRENCY)
        return partial(_minor, currency_decimals)
    if name == "decimals" and argument.isdecimal() and int(argument) <= _MOST_DECIMALS:
        return partial(_with_decimals, int(argument))
    if name == "date" and _DATE_PATTERN.fullmatch(argument):
        return partial(_date, argument)
    if name == "date":
        codes = " ".join(f"%{code}" for code in _DATE_CODES)
        raise ValueError(f"has the format |{text}; a date's form is made of {codes}, as in |date:%Y%m%d")
    raise ValueError(f"has the format |{text}; the formats are minor, decimals:2, number and date:%Y%m%d")


def _number(value: bytes) -> bytes:
    return _written(*_parts(value))


def _minor(decimals: int, value: bytes) -> bytes:
    sign, whole, fraction = _parts(value)
    return _written(sign, whole + _exactly(decimals, fraction), b"")


def _with_decimals(decimals: int, value: bytes) -> bytes:
    sign, whole, fraction = _parts(value)
    return b'"%b"' % _written(sign, whole, _exactly(decimals, fraction))


def _parts(value: bytes) -> tuple[bytes, ...]:
    """A number's sign, and its digits before and after the point."""
    if number := _PLAIN_NUMBER.fullmatch(value):
        return number.groups(b"")
    if _WITH_EXPONENT.fullmatch(value):
        return _parts(f"{Decimal(value.decode()):f}".encode())
    raise ValueError("must be a plain number such as 1234.50")


def _exactly(decimals: int, fraction: bytes) -> bytes:
    if fraction[decimals:].strip(b"0"):
        raise ValueError(f"must have at most {decimals} decimals" if decimals else "must be a whole number")
    return fraction[:decimals].ljust(decimals, b"0")


def _written(sign: bytes, whole: bytes, fraction: bytes) -> bytes:
    digits = (whole.lstrip(b"0") or b"0") + (fraction and b"." + fraction)
    return b"-" + digits if sign == b"-" and digits.strip(b"0.") else digits


def _date(pattern: str, value: bytes) -> bytes:
    try:
        moment = datetime.fromisoformat(iso[1].decode() if (iso := _ISO_DATE.fullmatch(value)) else "")
    except ValueError:
        raise ValueError("must be a date such as 2027-01-31") from None
    if moment.tzinfo is None and "%z" in pattern:
        raise ValueError("must be a time with its offset, such as 2027-01-31T09:30:00+01:00")
    return msgspec.json.encode(moment.strftime(pattern))
