"""Dates as people write them, in ISO form. What has two readings is refused."""

import re
from datetime import date
from functools import lru_cache

from centercut_job_mgmt.parsing.faults import Ambiguous, quoted

_MIDNIGHT = re.compile(r"[T ]0?0:00(:00(\.0+)?)?$")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.년年] ?(\d\d?) ?[-/.월月] ?(\d\d?) ?[.일日]?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})")
_DAY_THEN_NAME = re.compile(r"(?P<day>\d\d?)\.?[- ](?P<month>[a-z]{3,9})\.?,?[- ](?P<year>\d{4})")
_NAME_THEN_DAY = re.compile(r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})")
_MONTHS: tuple[str, ...] = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
)
_MONTHS += ("october", "november", "december")
_DATE_AND_TIME = re.compile(r"(.+?)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[-+]\d\d:\d\d)", re.IGNORECASE)


class DateReader:
    """Reads one field. All its cells must have day and month in the same order."""

    def __init__(self, order: str | None) -> None:
        self._given = order
        self._first: dict[str, str] = {}
        self.date = lru_cache(4096)(self._date)

    def moment(self, cell: str) -> str:
        if not (match := _DATE_AND_TIME.fullmatch(cell.strip())):
            raise ValueError(
                f"{quoted(cell)} is not a time with its offset, such as 2026-03-04T09:30:00+09:00"
            )
        return f"{self.date(match[1])}T{match[2]}{match[3] or ':00'}{match[4].upper()}"

    def _date(self, cell: str) -> str:
        parts = self._year_month_day(_MIDNIGHT.sub("", cell.strip()))
        try:
            return date(*parts).isoformat()
        except ValueError:
            read_as = f" (read as {self._given})" if self._given else ""
            raise ValueError(f"{quoted(cell)} is no day of the calendar{read_as}") from None

    def _year_month_day(self, text: str) -> tuple[int, int, int]:
        if match := _YEAR_FIRST.fullmatch(text):
            year, month, day = (int(part) for part in match.groups() if part)
            return year, month, day
        if match := _YEAR_LAST.fullmatch(text):
            first, second, year = map(int, match.groups())
            order = self._given or self._evident_order(text, first, second)
            return (year, second, first) if order == "dmy" else (year, first, second)
        if match := _DAY_THEN_NAME.fullmatch(text.lower()) or _NAME_THEN_DAY.fullmatch(text.lower()):
            for month, name in enumerate(_MONTHS, 1):
                if name.startswith(match["month"]):
                    return int(match["year"]), month, int(match["day"])
        raise ValueError(f"{quoted(text)} is not a date with a four-digit year, such as 2026-03-04")

    def _evident_order(self, text: str, first: int, second: int) -> str:
        if first == second:
            return "dmy"
        advice = "Settle it with date_order=dmy or date_order=mdy"
        if max(first, second) <= 12:
            raise Ambiguous(
                f"{quoted(text)} is ambiguous: the day or the month may come first. {advice}", "date_order"
            )
        order, opposite = ("dmy", "mdy") if first > 12 else ("mdy", "dmy")
        if other := self._first.get(opposite):
            raise Ambiguous(
                f"{quoted(text)} and {quoted(other)} above differ in their order. {advice}", "date_order"
            )
        self._first.setdefault(order, text)
        return order
