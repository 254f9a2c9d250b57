"""`totals_row=last`: a table's last row is no record, but a control total."""

from collections.abc import Iterator
from decimal import Decimal

from centercut_job_mgmt.parsing.faults import Fault, quoted
from centercut_job_mgmt.parsing.header import Row
from centercut_job_mgmt.parsing.numbers import NumberReader


class StatedTotal:
    def __init__(self, names: list[str], amount_field: str | None, separator: str | None) -> None:
        if amount_field is None:
            raise Fault("needs a job with an amount_field, whose sum that row must hold", field="totals_row")
        self._names, self._field = names, amount_field
        self._numbers = NumberReader(separator, point_is_usual=True)
        self._row: Row | None = None

    def all_but_last(self, rows: Iterator[Row]) -> Iterator[Row]:
        held = next(rows, None)
        for row in rows:
            assert held is not None
            yield held
            held = row
        self._row = held

    def check(self, amount: str | None) -> None:
        """A file that was cut off has a record in that place."""
        assert self._row is not None
        line, cells = self._row
        cell = dict(zip(self._names, cells, strict=False)).get(self._field, "")
        try:
            is_right = self._numbers.decimal(cell) == Decimal(amount or 0)
        except ValueError as error:
            raise Fault(f"in the row of totals, {error}", line, self._field) from None
        if not is_right:
            message = f"the row of totals has {quoted(cell)}, but the records sum to {amount}"
            raise Fault(f"{message}; is the file cut off?", line, self._field)
