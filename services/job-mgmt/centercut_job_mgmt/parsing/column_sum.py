"""One column of a table: its figure in the present row, and what the records above add up to."""

import re
from contextlib import suppress
from decimal import Decimal

from centercut_job_mgmt.parsing.numbers import NumberReader

# Spares text and dates the cost of failing to be read.
_may_be_figure = re.compile(r"\W{0,4}\d[\d\s.,'\u2019]*\W{0,4}").fullmatch


class ColumnSum:
    def __init__(self, at: int, separator: str | None) -> None:
        self.at = at
        self._readers = [NumberReader(each, point_is_usual=True) for each in separator or ".,"]
        self._figure: Decimal | None = None
        self._all = self._group = self._largest = Decimal(0)

    def read(self, cells: list[str]) -> None:
        self._figure, cell = None, cells[self.at]
        if not _may_be_figure(cell):
            return
        for reader in self._readers:
            with suppress(ValueError):
                self._figure = reader.decimal(cell)
                return

    def add(self) -> None:
        if self._figure:
            self._all, self._group = self._all + self._figure, self._group + self._figure
            self._largest = max(self._largest, abs(self._figure))

    def start_group(self) -> None:
        self._group = Decimal(0)

    def holds_sum(self, *, or_its_offset: bool) -> bool:
        if or_its_offset and self._figure == -self._all != 0:
            return True
        return bool(self._largest) and (self._figure == self._all or (self._figure == self._group != 0))

    def exceeds_all(self) -> bool:
        return self._figure is not None and abs(self._figure) > self._largest > 0
