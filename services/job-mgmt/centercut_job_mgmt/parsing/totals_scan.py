"""Goes through a table's rows with their running sums, and tells which rows are totals."""

from collections.abc import Iterable, Iterator, Sequence

from centercut_job_mgmt.parsing.column_sum import ColumnSum
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row, filled
from centercut_job_mgmt.parsing.row_shape import Shape, is_count
from centercut_job_mgmt.parsing.totals_labels import is_marked_as_totals, may_mean_totals, new_labels

# More rows than these at the end are another kind of record, and no footer.
_FOOTER_ROWS = 10


class Scan:
    def __init__(self, shape: Shape, width: int, amount: Sequence[int], separator: str | None) -> None:
        self._shape, self._amount, self._count = shape, amount, 0
        # The first column says whose record it is, unless the job calls it the amount.
        self._columns = [ColumnSum(at, separator) for at in amount or range(1, width)]
        # The rows since the last record that name nobody, though no sum explains their figures.
        self._unnamed: list[Row] = []

    def totals(self, rows: Iterable[Row], last_line: int | None) -> Iterator[int]:
        for line, cells in rows:
            for column in self._columns:
                column.read(cells)
            if self._is_totals(cells, is_last=line == last_line):
                yield line
                for column in self._columns:
                    column.start_group()
            else:
                self._add(line, cells)
            if line == last_line:
                return

    def footer(self) -> list[int]:
        """Such as totals by currency, an average or a balance. A row with no amount is refused for that."""
        rows = self._unnamed if len(self._unnamed) <= _FOOTER_ROWS else []
        return [line for line, cells in rows if all(cells[at].strip() for at in self._amount)]

    def ends_in_a_sum(self) -> bool:
        return any(column.holds_sum(or_its_offset=True) for column in self._columns)

    def _add(self, line: int, cells: list[str]) -> None:
        for column in self._columns:
            column.add()
        self._count += 1
        if self._count > 2 and self._shape.has_gap(cells) and self._shape.label(cells, self._amount):
            if len(self._unnamed) <= _FOOTER_ROWS:
                self._unnamed.append((line, cells))
            return
        if self._count <= HEAD_ROWS:
            for _, record in [*self._unnamed, (line, cells)]:
                self._shape.learn(record)
        self._unnamed.clear()

    def _is_totals(self, cells: list[str], *, is_last: bool) -> bool:
        shape, count, columns = self._shape, self._count, self._columns
        sums = [column.at for column in columns if column.holds_sum(or_its_offset=is_last and count > 1)]
        is_marked = is_marked_as_totals(cells, shape, count, is_last=is_last)
        if is_marked and (sums or not shape.has_usual_key(cells)):
            return True
        if may_mean_totals(shape.label(cells, self._amount)):
            return True
        if sums:
            # Inside a table, a second record with the first one's amount is far likelier than a subtotal.
            if not (is_last or count > 1 or shape.is_labelled(cells, sums)):
                return False
            return self._says_totals(cells, sums) or shape.sets_apart(cells, sums, count)
        if not (is_last and count and shape.is_labelled(cells, ())):
            return False
        # A trailer may hold only a count, and a sum goes stale when a row is edited.
        is_stale = count > 1 and shape.has_gap(cells) and any(column.exceeds_all() for column in columns)
        return is_stale or any(is_count(cell, count) for cell in cells)

    def _says_totals(self, cells: list[str], sums: Sequence[int]) -> bool:
        """A payee may be called Total, but not in the first cell, and then has an account of its own."""
        shape = self._shape
        labels = new_labels(cells, shape)
        return bool(labels) and (labels[0] == filled(cells)[0] or not shape.has_own_identity(cells, sums))
