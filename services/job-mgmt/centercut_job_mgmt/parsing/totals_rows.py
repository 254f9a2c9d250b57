"""Finds rows of totals. As a record, such a row would be one more payment, the size of all the others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeAlias

from centercut_job_mgmt.parsing.faults import Faults
from centercut_job_mgmt.parsing.fields import Fields
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.row_shape import Shape
from centercut_job_mgmt.parsing.totals_labels import new_labels
from centercut_job_mgmt.parsing.totals_scan import Scan

# Gives all of a table's rows once more.
Again: TypeAlias = Callable[[], Iterable[Row]]

DELETE_IT = "looks like a row of totals; delete it. If it is a record: totals_row=none"


class TotalsRows:
    """Adding up every column would slow all files, so only a row of odd shape has the file read again."""

    def __init__(self, names: Sequence[str], head: Sequence[Row], fields: Fields, reading: Reading) -> None:
        self._width, self._reading = len(names), reading
        self._keys = [names.index(name) for name in fields.identifiers if name in names]
        self._amount = [at for at, name in enumerate(names) if name == fields.amount_field]
        self._head = list(self._fitted(head))
        self._shape, self._is_suspect = self._shape_of(self._head)
        # The column that says whose record a row is.
        self.identity = self._shape.identity(self._amount)

    def glance_at_identity(self, cell: str) -> None:
        """For one that is not all digits."""
        assert self.identity is not None
        self._is_suspect = self._is_suspect or not self._shape.may_name(self.identity, cell)

    def glance(self, cells: list[str]) -> None:
        """Where there is no identity, for a row of full width that has an empty cell, or only two cells."""
        if not self._is_suspect:
            self._is_suspect = self._shape.has_gap(cells) or bool(new_labels(cells[:2], self._shape))

    def glance_at_values(self, values: Sequence[object]) -> None:
        """For every row of a format whose values have types."""
        if self.identity is None:
            if not self._is_suspect and (len(values) == 2 or None in values):
                self.glance(as_cells(values))
        elif (cell := values[self.identity]) is None or (isinstance(cell, str) and not cell.isdigit()):
            self.glance_at_identity(cell or "")

    def found(self, last: Row, count: int, again: Again) -> list[int]:
        """Their lines. `last` is the last of the table's `count` rows."""
        if self._reading.totals_row == "none":
            return []
        ((last_line, cells),), lines = self._fitted([last]), []
        if self._is_suspect or count <= HEAD_ROWS or self._is_odd(self._shape, cells, count - 1):
            scan = self._scan(Shape(self._width, self._keys))
            lines = [*scan.totals(self._fitted(again()), last_line)]
            # A stated total that agrees has vouched for them.
            lines += scan.footer() if self._reading.totals_row is None else []
        if (
            not lines
            and min(count, len(self._head)) > 2
            and self._starts_with_totals(last_line, count, again)
        ):
            return [self._head[0][0]]
        return sorted(lines)

    def refuse(self, last: Row, count: int, again: Again, faults: Faults) -> None:
        for line in self.found(last, count, again):
            if line != last[0] and self._head and line == self._head[0][0]:
                faults.add(DELETE_IT, line)
            elif line != last[0]:
                advice = f"delete it, or end the table above it with last_line={line - 1}"
                faults.add(f"looks like a row of totals; {advice}. If it is a record: totals_row=none", line)
            elif self._reading.last_line is None and self._reading.totals_row is None:
                advice = f"leave it out with last_line={line - 1}, or keep it with last_line={line}"
                faults.add(f"looks like a row of totals; {advice}", line)
            elif line != self._reading.last_line:
                faults.add(f"looks like a row of totals; leave it out with last_line={line - 1}", line)

    def _starts_with_totals(self, last_line: int, count: int, again: Again) -> bool:
        """Some reports put them right below the header. Such a row is judged as if it stood last."""
        first, *rest = self._head
        shape, _ = self._shape_of(rest)
        if shape.has_usual_key(first[1]) or not self._is_odd(shape, first[1], count - 1):
            return False
        below = (row for row in islice(self._fitted(again()), 1, None) if row[0] <= last_line)
        scan = self._scan(Shape(self._width, self._keys))
        lines = [*scan.totals(chain(below, [first]), first[0]), *scan.footer()]
        return first[0] in lines and (scan.ends_in_a_sum() or bool(shape.label(first[1], self._amount)))

    def _is_odd(self, shape: Shape, cells: list[str], others: int) -> bool:
        identity = shape.identity(self._amount)
        if identity is not None and shape.is_count_as_identity(identity, cells, others):
            return True
        is_unlike = shape.has_gap(cells) or shape.misfits(cells, ()) or shape.is_labelled(cells, self._amount)
        return bool(is_unlike or new_labels(cells, shape))

    def _shape_of(self, head: Sequence[Row]) -> tuple[Shape, bool]:
        """And whether there are totals among these rows."""
        shape = Shape(self._width, self._keys)
        return shape, bool([*self._scan(shape).totals(head, last_line=None)])

    def _scan(self, shape: Shape) -> Scan:
        return Scan(shape, self._width, self._amount, self._reading.decimal_separator)

    def _fitted(self, rows: Iterable[Row]) -> Iterator[Row]:
        width = self._width
        return (row if len(row[1]) == width else (row[0], (row[1] + [""] * width)[:width]) for row in rows)


def as_cells(values: Iterable[object]) -> list[str]:
    """For a format whose values have types."""
    return ["" if value is None else str(value) for value in values]
