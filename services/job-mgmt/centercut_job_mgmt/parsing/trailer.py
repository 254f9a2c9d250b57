"""Holds a fixed-width file's trailers against the lines that they follow."""

import re
from operator import itemgetter

from centercut_job_mgmt.parsing.faults import Fault, Faults, quoted
from centercut_job_mgmt.parsing.layout import Count, Layout, Sum, pattern_of, whole_number, with_point

# Lines are added up in batches, which keeps the loop over them out of Python.
_BATCH = 4096


class _Total:
    def __init__(self, stated: Count, layout: Layout) -> None:
        self.stated, self.value = stated, 0
        self.field = next(
            (f for f in layout.fields if isinstance(stated, Sum) and f.name == stated.field), None
        )
        self._match = re.compile(pattern_of(stated.lines)).match

    def add(self, records: list[str], others: list[str]) -> None:
        lines = [*filter(self._match, records)] if self.stated.lines else records
        if self.field is None:
            self.value += len(lines) + (len([*filter(self._match, others)]) if self.stated.lines else 0)
            return
        cells = [*map(itemgetter(self.field.place), lines)]
        if all(map(str.isdecimal, cells)):
            self.value += sum(map(int, cells))
        else:
            self.value += sum(whole_number(cell) or 0 for cell in cells)

    def disagreement(self, trailer: str) -> str | None:
        stated, found = self.stated, self.value
        what = f"sum of {self.field.name}" if self.field else "count"
        what += f" at {stated.start} to {stated.start + stated.length - 1}"
        if (number := whole_number(trailer[stated.place])) is None:
            return f"the trailer's {what} is {quoted(trailer[stated.place])}, which is no number"
        if isinstance(stated, Sum) and stated.wraps:
            found %= 10**stated.length
        if number == found:
            return None
        says, has = (with_point(each, (self.field and self.field.decimals) or 0) for each in (number, found))
        return f"the trailer's {what} is {says}, but the lines above give {has}; is one missing or changed?"


class Trailers:
    """Each trailer answers for the lines since the one before it."""

    def __init__(self, layout: Layout, faults: Faults) -> None:
        self._trailer, self._faults = layout.trailer, faults
        stated = [*layout.trailer.counts, *layout.trailer.sums] if layout.trailer else []
        self._totals = [_Total(each, layout) for each in stated]
        self._records: list[str] = []
        self._others: list[str] = []
        self._is_open = True

    def add_record(self, text: str) -> None:
        self._is_open = True
        self._records.append(text)
        if len(self._records) == _BATCH:
            self._add_up()

    def add(self, text: str, *, is_header: bool = False) -> None:
        self._is_open |= is_header
        self._others.append(text)
        if len(self._others) == _BATCH:
            self._add_up()

    def check(self, line: int, text: str) -> None:
        self.add(text)  # Some formats count the trailer too.
        self._add_up()
        for total in self._totals:
            if message := total.disagreement(text):
                self._faults.add(message, line)
            total.value = 0
        self._is_open = False

    def finish(self) -> None:
        if self._trailer and self._is_open:
            marks = " or ".join(self._trailer.lines)
            raise Fault(f"ends without its trailer, a line that starts with {marks}; is it cut off?")

    def _add_up(self) -> None:
        for total in self._totals:
            total.add(self._records, self._others)
        self._records.clear()
        self._others.clear()
