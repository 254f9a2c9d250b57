"""Finds rows of totals. As a record, such a row would be one more payment, the size of all the others."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum, auto
from itertools import chain, islice
from typing import TypeAlias

from centercut_job_mgmt.parsing.faults import EnoughFaults, Fault, Faults
from centercut_job_mgmt.parsing.fields import Fields, Record
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row, filled, looks_like_data
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.numbers import NumberReader

_is_date = re.compile(r"\s*\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[T ].*)?").fullmatch
_has_words = re.compile(r"(?:^|\s)[^\W\d_]{2,}(?:$|[\s:(])|^(?:[^\d_]*|[^\da-z]*|[^\dA-Z]*)$").search
_has_digit = re.compile(r"\d").search
# What a trailer has in place of an account.
_is_filler = re.compile(r"\s*(?:9+|0+)\s*").fullmatch


class CellKind(Enum):
    EMPTY = auto()
    DATE = auto()
    FIGURE = auto()
    # Letters with digits, such as an IBAN.
    CODE = auto()
    WORDS = auto()


_NAMING = {CellKind.FIGURE, CellKind.CODE}
_ALSO_FITS_AMONG = {CellKind.FIGURE: CellKind.CODE, CellKind.CODE: CellKind.WORDS}


def kind_of(cell: str) -> CellKind:
    if not cell.strip():
        return CellKind.EMPTY
    if _is_date(cell):
        return CellKind.DATE
    if looks_like_data(cell):
        return CellKind.FIGURE
    return CellKind.WORDS if _has_words(cell) else CellKind.CODE


class Shape:
    """What a table's records look like, to tell a row that names nobody from one that does.

    `keys` are the columns by which the job itself tells records apart.
    """

    def __init__(self, width: int, keys: Sequence[int]) -> None:
        self._keys = keys
        self._seen = [Counter[CellKind]() for _ in range(width)]
        self._cells: list[set[str]] = [set() for _ in range(width)]
        self._has_small_numbers = [False] * width
        self._lengths: list[set[int]] = [set() for _ in range(width)]
        self.always_filled: list[int] = []
        self._naming: list[int] = []

    def learn(self, cells: Sequence[str]) -> None:
        for at, cell in enumerate(cells):
            self._seen[at][kind_of(cell)] += 1
            self._cells[at].add(cell)
            self._lengths[at].add(len(cell))
            self._has_small_numbers[at] |= len(cell.strip().lstrip("0")) < 3
        self.always_filled = [at for at, seen in enumerate(self._seen) if CellKind.EMPTY not in seen]
        # Mostly: one account called CASH must not hide the totals below it.
        naming = [at for at in self.always_filled if 2 * self._count_naming(at) > self._seen[at].total()]
        self._naming = [at for at in self._keys if at in naming] + naming

    def _count_naming(self, at: int) -> int:
        return sum(self._seen[at][content] for content in _NAMING)

    def identity(self, sums: Collection[int]) -> int | None:
        """The column that says whose record a row is."""
        return next((at for at in self._naming if at not in sums), None)

    def is_new(self, at: int, cell: str) -> bool:
        return cell not in self._cells[at]

    def may_name(self, at: int, cell: str) -> bool:
        """Asked of every row, so the usual length and a digit at the end are enough."""
        if cell[-1:].isdigit() and len(cell) in self._lengths[at] and CellKind.CODE in self._seen[at]:
            return True
        return not self.is_new(at, cell) or (kind_of(cell) in _NAMING and self.fits(at, cell))

    def _is_usual(self, at: int, cell: str) -> bool:
        has_usual_length = any(abs(len(cell) - length) <= 1 for length in self._lengths[at])
        is_of_the_kind = kind_of(cell) in _NAMING & self._seen[at].keys()
        return has_usual_length and is_of_the_kind and not _is_filler(cell)

    def has_usual_key(self, cells: Sequence[str]) -> bool:
        return any(self._is_usual(at, cells[at]) for at in self._keys[:1])

    def has_own_identity(self, cells: Sequence[str], sums: Collection[int]) -> bool:
        at = self.identity(sums)
        return at is not None and self._is_usual(at, cells[at]) and self.is_new(at, cells[at])

    def fits(self, at: int, cell: str) -> bool:
        content = kind_of(cell)
        return content in self._seen[at] or _ALSO_FITS_AMONG.get(content) in self._seen[at]

    def has_gap(self, cells: Sequence[str]) -> bool:
        return not all(cells[at].strip() for at in self.always_filled)

    def is_labelled(self, cells: Sequence[str], sums: Collection[int]) -> bool:
        """Words stand where each record has its number."""
        at = self.identity(sums)
        return at is not None and kind_of(cells[at]) is CellKind.WORDS and self.is_new(at, cells[at])

    def label(self, cells: Sequence[str], sums: Collection[int]) -> str:
        """Those words, if they stand in the job's key or in the first column."""
        at = self.identity(sums)
        return (
            cells[at] if at is not None and at in (0, *self._keys) and self.is_labelled(cells, sums) else ""
        )

    def misfits(self, cells: Sequence[str], sums: Collection[int]) -> list[int]:
        others = (at for at in self.always_filled if at not in sums)
        return [at for at in others if cells[at].strip() and not self.fits(at, cells[at])]

    def is_count_as_identity(self, identity: int, cells: Sequence[str], count: int) -> bool:
        """Where records are numbered 0, 1, 2, each one's number is the count of those above."""
        if self._has_small_numbers[identity]:
            return is_count(cells[identity], count) and self.has_gap(cells)
        # Some trailers count the header, and themselves.
        return any(is_count(cells[identity], count + more) for more in range(3))

    def sets_apart(self, cells: Sequence[str], sums: Collection[int], count: int) -> bool:
        """Whether a row that holds the sum of the `count` records above is not one more of them."""
        identity, misfits, has_gap = self.identity(sums), self.misfits(cells, sums), self.has_gap(cells)
        if identity is None:
            # Accounts may read as words, as an IBAN with spaces does, but then they have digits.
            at = next(iter(self._keys), 0)
            lacks_digits = not _has_digit(cells[at]) and all(map(_has_digit, self._cells[at]))
            return has_gap or bool(misfits) or lacks_digits
        # With no key, what seems to be the identity may only be the row's number.
        naming = [identity] if identity in self._keys else [at for at in self._naming if at not in sums]
        if not all(cells[at].strip() for at in naming) or self.is_labelled(cells, sums):
            return True
        if self.is_count_as_identity(identity, cells, count) or (has_gap and _is_filler(cells[identity])):
            return True
        is_unlike = all(abs(len(cells[identity]) - length) > 1 for length in self._lengths[identity])
        if has_gap and is_unlike and kind_of(cells[identity]) is CellKind.CODE:
            return True
        # An account with a letter in it, or a memo of another sort, is not enough by itself.
        is_bare = has_gap or len(self.always_filled) == len(sums) + 1
        return any(
            is_count(re.sub(r"\D", "", cells[at]) if at == identity else cells[at], count)
            or (is_bare and self._seen[at].keys() <= _NAMING)
            for at in misfits
        )


def is_count(cell: str, count: int) -> bool:
    return cell.strip().lstrip("0") == str(count)


# Spares text and dates the cost of failing to be read.
_may_be_figure = re.compile(r"\W{0,4}\d[\d\s.,'\u2019]*\W{0,4}").fullmatch


class ColumnSum:
    """One column's figure in the present row, and what the records above add up to."""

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


_TOTAL = r"(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|합\s*계|총\s*계|소\s*계|合計|合计)"
_is_total = re.compile(rf"\s*{_TOTAL}\s*+:?\s*", re.IGNORECASE).fullmatch
# Unlike "Total" or "Sum", these are nobody's name.
_is_subtotal = re.compile(r"\s*(?:(?:grand|sub)[ -]?totals?|소\s*계)\s*+:?\s*", re.IGNORECASE).fullmatch
_OTHERS = r"\w*summe|gesamt\w+|tota(?:le|al|ux)|som(?:m?a|me)|summ?a|trailer|footer|итого|всего|razem|toplam"
_OTHERS += r"|(?-i:T|TRL|TLR|EOF|END)|총\s*합\s*계?|총\s*액|[総总總小][合計计]+"
_may_be_total = re.compile(
    rf"\W*(?:{_TOTAL}|{_OTHERS})(?:\W+(?:(?-i:[A-Z]{{3}})|amount|général|general))?\W*|.+:\s*", re.IGNORECASE
).fullmatch


def may_mean_totals(cell: str) -> bool:
    """Not by itself, but beside the sum of the records above, or where they have their accounts."""
    return len(cell) < 100 and bool(_may_be_total(cell))


def new_labels(cells: list[str], shape: Shape) -> list[str]:
    """What a record above has in the same column is no label."""
    return [cell for at, cell in enumerate(cells) if shape.is_new(at, cell) and may_mean_totals(cell)]


def claims_to_be_totals(cells: list[str], shape: Shape, count: int, *, is_last: bool) -> bool:
    """Whether a row says that it is totals, whatever its figures.

    Where a table has only names and amounts, the label is all that there is to go by.
    """
    first, *figures = filled(cells) or [""]
    if _is_total(first):
        # A payee may be called Total, but then fills the cells that the other records fill.
        claims_it = bool(figures) and (is_last or bool(_is_subtotal(first)) or shape.has_gap(cells))
    else:
        # With no label, it is told by leaving empty the first column, which the other rows fill.
        is_bare = is_last and count > 1 and 0 in shape.always_filled and not cells[0].strip()
        claims_it = is_bare and bool(looks_like_data(first))
    return claims_it and all(map(looks_like_data, figures))


# More rows than these at the end are another kind of record, and no footer.
_FOOTER_ROWS = 10


class Scan:
    """Goes through a table's rows with their running sums, and tells which rows are totals."""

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
        claims_it = claims_to_be_totals(cells, shape, count, is_last=is_last)
        if claims_it and (sums or not shape.has_usual_key(cells)):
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


# Gives all of a table's rows once more.
Again: TypeAlias = Callable[[], Iterable[Row]]

DELETE_IT = "looks like a row of totals; delete it. If it is a record: totals_row=none"


class TotalsRows:
    """Watches a table's rows for totals.

    Adding up every column would slow all files, so only a row of odd shape has the file read again.
    """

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


def checked_for_totals(
    source: Callable[[Faults], Iterator[Record]], reading: Reading, fields: Fields, faults: Faults
) -> Iterator[Record]:
    """Passes JSON records on, and looks for totals among them by who and how much alone.

    `source` gives the records from the start. They go by number here: an array may be all on one line.
    """

    def again() -> Iterator[Record]:
        with suppress(EnoughFaults, Fault):  # The real reading reports them.
            yield from source(Faults())

    def rows() -> Iterator[Row]:
        return enumerate((as_cells(map(values.get, names)) for _, values, _ in again()), 1)

    first = next(again(), None) if fields.amount_field else None
    if not (first and fields.amount_field):
        yield from source(faults)
        return
    who = fields.identifiers or [name for name in first[1] if name != fields.amount_field][:1]
    names = [fields.amount_field, *who]
    totals = TotalsRows(names, [*islice(rows(), HEAD_ROWS)], fields, reading)
    count, last = 0, []
    for count, record in enumerate(source(faults), 1):  # noqa: B007  It is read after the loop.
        last = [*map(record[1].get, names)]  # Before it is typed in place.
        totals.glance_at_values(last)
        yield record
    numbers = set(totals.found((count, as_cells(last)), count, rows))
    for number, (line, _, _) in enumerate(again() if numbers else (), 1):
        if number in numbers:
            faults.record = number if reading.format == "json" else None
            faults.add(DELETE_IT, line)
