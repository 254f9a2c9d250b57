"""Tells a record again after a spreadsheet, or another --key or --amount-field, has respelled it."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

import msgspec

from centercut_job_mgmt.intake.names import fold
from centercut_job_mgmt.intake.numbers import NumberReader

_folded = lru_cache(8192)(fold)
_is_plain = re.compile(r"-?[0-9]+(?:\.(?![0-9]{3}$)[0-9]+)?").fullmatch
_may_be_number = re.compile(r"[\W\d]*\d[\W\d]*").fullmatch


def columns_to_compare(one: Iterable[str], other: Iterable[str]) -> frozenset[str]:
    """A column that was added to a file, or taken from it, does not make its records new ones."""
    fewer, more = sorted((frozenset(map(fold, names)) for names in (one, other)), key=len)
    return fewer if fewer <= more else fewer | more


def fingerprint(record: Mapping[str, bytes | msgspec.Raw], columns: frozenset[str]) -> int:
    """`record` has each field's JSON text."""
    fields = ((_folded(name), _usual_spelling(bytes(value))) for name, value in record.items())
    return hash(frozenset((name, value) for name, value in fields if value and name in columns))


@lru_cache(65_536)
def _usual_spelling(value: bytes) -> str:
    text = "" if value == b"null" else value.decode().strip('"').strip()
    if digits := text if _is_plain(text) else _may_be_number(text) and _digits(text):
        whole, _, fraction = digits.removeprefix("-").partition(".")
        return f"{'-' * digits.startswith('-')}{whole.lstrip('0')}.{fraction.rstrip('0')}"
    return text.lower() if text in ("TRUE", "FALSE") else text


def _digits(text: str) -> str | None:
    """1,234 and 1.234 both count as 1234, since --decimal-separator can turn one into either other."""
    for separator in (None, "." if "," in text else ","):
        with suppress(ValueError):
            return NumberReader(separator, point_is_usual=False).digits(text)
    return None
