"""The rows below a header as records, whether they come from text or from a workbook."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import TypeAlias

import msgspec

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import EnoughFaults, Fault, Faults, quoted
from centercut_job_mgmt.parsing.fields import Fields, Record
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row, filled, find_header, rows_to_pass
from centercut_job_mgmt.parsing.json_records import parse_value
from centercut_job_mgmt.parsing.messages import Origins, Reading
from centercut_job_mgmt.parsing.numbers import NumberReader
from centercut_job_mgmt.parsing.totals_rows import TotalsRows
from centercut_shared.formats.spreadsheet import LEDGER_PREFIX, cells_to_record, unguard_cell


class StatedTotal:
    """For `totals_row=last`: takes a table's last row as a control total, and not as a record."""

    def __init__(self, names: list[str], amount_field: str | None, separator: str | None) -> None:
        if amount_field is None:
            raise Fault("needs a job with an amount_field, whose sum that row must hold", field="totals_row")
        self._names, self._field = names, amount_field
        self._numbers = NumberReader(separator, point_is_usual=True)
        self._row: Row | None = None

    def all_but_last(self, rows: Iterator[Row]) -> Iterator[Row]:
        previous = next(rows, None)
        for row in rows:
            assert previous is not None
            yield previous
            previous = row
        self._row = previous

    def check(self, amount: str | None) -> None:
        """Refuses a file whose last row does not hold the sum. One that was cut off has a record there."""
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


# Gives a file's rows from its start, each time that it is called.
RowSource: TypeAlias = Callable[[Faults], Iterator[Row]]


def within_bounds(rows: Iterator[Row], reading: Reading) -> Iterator[Row]:
    """The rows that are not empty, from `header_line` to `last_line`."""
    first, last = reading.header_line or 1, reading.last_line or limits.LINES + 1
    for row in rows:
        line, cells = row
        if line > last:
            return
        if line >= first and cells and (cells[0].strip() or filled(cells)):
            yield row


class Table:
    def __init__(self, source: RowSource, reading: Reading, fields: Fields, faults: Faults) -> None:
        self._source, self._reading, self._fields, self._faults = source, reading, fields, faults
        rows = within_bounds(source(faults), reading)
        head = list(islice(rows, HEAD_ROWS))
        self._line, self._header, self._above = self._find_header(head)
        self._is_export = any(_is_ledger(name) for name in self._header)
        self._names = fields.names.of_columns([*map(self._name, self._header)], self._line)
        self.columns = [name for name in self._names if name and not _is_ledger(name)]
        first_rows = head[self._above :]
        self._width = self._usual_width([self._header, *(cells for _, cells in first_rows)])
        self._unnamed = [at for at in range(self._width) if not any(self._names[at : at + 1])]
        names = (self._names + [""] * self._width)[: self._width]
        self._totals = TotalsRows(names, first_rows, fields, reading)
        self._rows: Iterator[Row] = chain(first_rows, rows)
        self.origins = Origins()
        # An export's own rows are records, whatever its ledger columns make them look like.
        self._may_have_totals = not self._is_export
        self.stated_total: StatedTotal | None = None
        if reading.totals_row == "last":
            self.stated_total = StatedTotal(names, fields.amount_field, reading.decimal_separator)
            self._rows = self.stated_total.all_but_last(self._rows)

    def records(self) -> Iterator[Record]:
        if not self._fields.has_columns(self.columns, self._line, self._faults):
            return
        names, width, header, totals = self._names, self._width, self._header, self._totals
        account = totals.account
        line, cells, is_plain = 0, header, not self._unnamed and not self._is_export
        for count, (line, cells) in enumerate(self._rows, 1):  # noqa: B007  It is read after the loop.
            if len(cells) != width:
                self._refuse_ragged(line, cells)
                continue
            if account is None:
                if width == 2 or "" in cells:
                    totals.glance(cells)
            elif not cells[account].isdigit():
                totals.glance_at_account(cells[account])
            if cells == header and width > 1:
                self._faults.add("repeats the header; were two files joined?", line)
            elif is_plain:
                yield line, dict(zip(names, cells)), None  # noqa: B905  The keyword costs more than the zip.
            elif self._unnamed_are_empty(line, cells):
                values = {name: cell for name, cell in zip(names, cells, strict=False) if name}
                if not self._is_export:
                    yield line, values, None
                elif record := self._exported_record(line, values):
                    yield record
        if line and self._may_have_totals:
            totals.refuse((line, cells), count, self._rows_again, self._faults)

    def _find_header(self, head: list[Row]) -> tuple[int | None, list[str], int]:
        """The header's line, its cells, and how many rows come before the records."""
        reading = self._reading
        if reading.columns:
            return (
                None,
                reading.columns,
                0 if reading.layout else rows_to_pass(head, reading.columns, reading.header_line),
            )
        index = find_header(head, self._fields.names, reading.header_line)
        return *head[index], index + 1

    def _name(self, cell: str) -> str:
        name = unguard_cell(cell) if self._is_export else cell.strip()
        return name.lower() if _is_ledger(name) else name

    def _rows_again(self) -> Iterator[Row]:
        with suppress(EnoughFaults):
            yield from islice(within_bounds(self._source(Faults()), self._reading), self._above, None)

    def _usual_width(self, rows: Sequence[list[str]]) -> int:
        """The number of cells that each row must have.

        Empty cells may trail, but on all rows alike: on one row alone, they show shifted cells.
        """
        named = max((at + 1 for at, name in enumerate(self._names) if name), default=1)
        widths = Counter(len(cells) for cells in rows if len(cells) >= named and not filled(cells[named:]))
        return widths.most_common(1)[0][0] if widths else len(self._header)

    def _refuse_ragged(self, line: int, cells: list[str]) -> None:
        hint = "quote a cell that holds the delimiter" if len(cells) > self._width else "is the row cut off?"
        self._faults.add(f"has {len(cells)} cells, but the table has {self._width}; {hint}", line)

    def _unnamed_are_empty(self, line: int, cells: list[str]) -> bool:
        for at in self._unnamed:
            if cells[at].strip():
                message = f"column {at + 1} holds {quoted(cells[at])}, but has no name in the header"
                self._faults.add(
                    f"{message}; name it, or point to the header with header_line", line, option="header_line"
                )
                return False
        return True

    def _exported_record(self, line: int, cells: dict[str, str]) -> Record | None:
        try:
            unguarded = {name: unguard_cell(cell) if "'" in cell else cell for name, cell in cells.items()}
            self.origins.add(unguarded)
            self._may_have_totals |= not cells.get(f"{LEDGER_PREFIX}state", "").islower()
            record = cells_to_record(unguarded)
            exact = {name: value for name, value in record.items() if isinstance(value, msgspec.Raw)}
            values = {name: parse_value(bytes(value).decode()) for name, value in exact.items()}
        except (ValueError, RecursionError) as error:
            self._faults.add(str(error), line)
            return None
        compact = {name: msgspec.Raw(msgspec.json.format(value, indent=-1)) for name, value in exact.items()}
        return line, record | values, compact


def _is_ledger(name: str) -> bool:
    return name.lower().startswith(LEDGER_PREFIX)
