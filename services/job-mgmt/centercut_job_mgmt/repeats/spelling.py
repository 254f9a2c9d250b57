"""One spelling for a value, whatever a spreadsheet or the job's typing has made of it.

Stored fingerprints rest on this: a value whose spelling changes here is no longer recognised.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import msgspec

from centercut_job_mgmt.parsing.dates import DateReader
from centercut_job_mgmt.parsing.numbers import NumberReader

# A date is spelled with the lesser of day and month first. Where both could be the month, a sign says
# which is. JSON text holds none of these characters.
MONTH_FIRST, DAY_FIRST, EITHER_FIRST = "\x01", "\x02", "\x03"

# No date or number is longer, and searching a long text for one could take minutes.
_LONGEST_RESPELLED = 128
# Enough for dates of birth.
_DAYS_REMEMBERED = 32_768
_MONTH_NAMES = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Most values need no change, and one search through a whole column finds those that may.
_find_unusual = re.compile(
    rb"\n(?!(?:-?[1-9][0-9]*+(?:\.[0-9]?[1-9])?|(?!(?i:true|false|null|%b))[A-Za-z].*+(?<=[!-~]))\n)(.+)"
    % _MONTH_NAMES.encode()
).findall
_is_plain = re.compile(r"-?[0-9]+(?:\.(?![0-9]{3}$)[0-9]+)?").fullmatch
# Telephone numbers, references and times are left out here, since trying to read them takes long.
_may_be_number = re.compile(r"(?!.*\d[-/:]\d)[\W\d]*\d[\W\d]*").fullmatch
_split_date = re.compile(
    rf"(?P<day>\d{{1,4}} ?[-/.년年] ?\d\d? ?[-/.월月] ?\d{{1,4}} ?[.일日]?"
    rf"|(?:\d\d?\.?[- ])?(?:{_MONTH_NAMES})[a-z]*\.?,?[- ](?:\d\d?,? )?\d{{2,4}})"
    r"(?:[T ](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.0+)?)? ?(?P<half>[AP]M)?)?",
    re.IGNORECASE,
).fullmatch
_SHORT_YEAR = re.compile(r"^((?!\d{4}).*\D)(\d\d)$")
_find_typable = re.compile(
    rb"\n(?=[12tTyYfFnN{\[])((?:19|20)\d\d[01]\d[0-3]\d|(?i:t|true|y|yes|f|false|n|no)|[{\[].*)(?=\n)"
).findall
_find_moments = re.compile(rb"\n(.{6,24}[Tt ]\d\d:\d\d[\d:. ]{0,16}(?:[Zz]|[-+]\d\d:\d\d))(?=\n)").findall
_split_moment = re.compile(r"(.+?)[Tt ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?([Zz]|[-+]\d\d:\d\d)").fullmatch
_DATES = DateReader("dmy"), DateReader("mdy")


def usual_column(texts: Iterable[msgspec.Raw | bytes]) -> list[bytes]:
    """Takes the JSON text of each value."""
    text = b"\n".join(texts).translate(None, b'"')
    values = text.split(b"\n")
    if text.translate(None, b"\n").isdigit():
        has_zeros = text.startswith(b"0") or b"\n0" in text
        return [value.lstrip(b"0") or value[:1] for value in values] if has_zeros else values
    unusual = _find_unusual(b"\n%b\n" % b"\n".join(set(values)))
    respelled = {value: usual(value.decode()).encode() for value in unusual}
    return list(map(respelled.get, values, values)) if respelled else values


def untyped_column(values: list[bytes]) -> list[bytes]:
    """Takes usual spellings, and also undoes what a DTO makes of a boolean, a date, a time or JSON."""
    text = b"\n%b\n" % b"\n".join(values)
    typable = {*_find_typable(text), *(_find_moments(text) if b":" in text else ())}
    respelled = {value: _untyped(value.decode()).encode() for value in typable}
    return list(map(respelled.get, values, values)) if respelled else values


def _untyped(text: str) -> str:
    if text.startswith(("{", "[")):
        return re.sub(r"\\[nrt]|[\\ ]", "", text)
    if text.isalpha():
        return "1" if text[0] in "tTyY" else "0"
    if moment := _split_moment(text):
        return f"{_date(moment[1]) or moment[1]} {moment[2]}{moment[3] or ':00'}{moment[4].upper()}"
    return _date(text) or text


def usual(text: str) -> str:
    text = text.strip()
    if _is_plain(text):
        return _number(text)
    return _respelled(text) if len(text) <= _LONGEST_RESPELLED else text


@lru_cache(8192)
def _respelled(text: str) -> str:
    if text.lower() in ("true", "false", "null"):
        return text.lower().removeprefix("null")
    if (parts := _split_date(text)) and (day := _date(parts["day"])):
        return day + _time(parts)
    if _may_be_number(text) and (digits := _digits(text)):
        return _number(digits)
    return text


def _number(digits: str) -> str:
    whole, _, fraction = digits.removeprefix("-").partition(".")
    number = f"{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".removesuffix(".")
    return f"-{number}" if digits.startswith("-") and number != "0" else number


def _digits(text: str) -> str | None:
    """1,234 and 1.234 both count as 1234, since `decimal_separator` can turn one into either other."""
    for separator in (None, "." if "," in text else ","):
        try:
            return NumberReader(separator, point_is_usual=False).digits(text)
        except ValueError:
            continue
    return None


@lru_cache(_DAYS_REMEMBERED)
def _date(text: str) -> str | None:
    """With no century, which a spreadsheet may drop. Between points, the day comes first."""
    readings = set()
    for reader in _DATES[: 1 if "." in text else 2]:
        with suppress(ValueError):
            readings.add(reader.date(_SHORT_YEAR.sub(r"\g<1>20\2", text)))
    if not readings:
        return None
    year, month, day = min(readings)[2:].split("-")
    sign = EITHER_FIRST if len(readings) > 1 else MONTH_FIRST if month <= day else DAY_FIRST
    return f"{year}-{min(month, day)}-{max(month, day)}{sign}"


def _time(parts: re.Match[str]) -> str:
    if parts["hour"] is None:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    second = int(parts["second"] or 0)
    return f" {hour}:{parts['minute']}:{second}" if hour or second or int(parts["minute"]) else ""
