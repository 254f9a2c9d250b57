"""Finds rows of totals. As a record, such a row would be one more payment, the size of all the others.

A record can show any one of four signs by chance, so a row is refused when it shows two:

- it holds the sum of the records above;
- it has words where the records have their account;
- it has a label such as "Total";
- it has a hole: an empty cell, a count, or words among figures and a figure among words.

`Scan._is_totals` has that rule and its exceptions. The sender settles the question with `totals_row`.
"""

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

_TOTAL = (
    r"(?:(?:grand|sub)[ -]?)?totals?|tota(?:le|al|ux)|all(?: \w+s)?|sum(?:m?a)?|\w*summe|gesamt\w*"
    r"|som(?:m?a|me)|trailer|footer|итого|всего|razem|toplam|(?-i:T|TRL|TLR|EOF|END)"
    r"|(?:총\s*)?합\s*계|총\s*[계합액]|소\s*계|[合総总總小][合計计]+"
)
_is_label = re.compile(
    rf"(?=.{{,99}}$)(?:\W*(?:{_TOTAL})(?:\W+(?:(?-i:[A-Z]{{3}})|amount|général|general))?\W*|.+:\s*)",
    re.IGNORECASE,
).fullmatch
# Unlike "Total" or "Sum", these are nobody's name.
_is_subtotal = re.compile(r"\s*(?:(?:grand|sub)[ -]?totals?|소\s*계)\s*+:?\s*", re.IGNORECASE).fullmatch
_is_date = re.compile(r"\s*\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[T ].*)?").fullmatch
_has_digit = re.compile(r"[\d@]").search
_has_word = re.compile(r"(?:^|\s)[^\W\d_]{2,}(?:$|[\s:(])").search
# 1001 or A1, but not Shop24.
_is_plainly_an_account = re.compile(r"\d{3}|^[A-Z]?\d+$").search
# What a trailer has in place of an account.
_is_filler = re.compile(r"\s*(?:9+|0+)\s*").fullmatch
_counter = re.compile(r"\s*[A-Z]*0*([0-9]{1,10})\s*").fullmatch
# Spares text and dates the cost of failing to be read.
_may_be_figure = re.compile(r"\W{0,4}\d[\d\s.,'\u2019]*\W{0,4}").fullmatch

# More rows than these at the end are another kind of record, and no footer.
_FOOTER_ROWS = 10
# Amounts such as 10, 20 and 30 are too common to mean anything.
_SUM_IS_NO_CHANCE_FROM = 3


class Form(Enum):
    FIGURE = auto()
    CODE = auto()  # Such as ACC001.
    PHRASE = auto()  # Such as "Total 2026", or an IBAN with spaces.
    WORDS = auto()


def _form_of(cell: str) -> Form:
    if not _has_digit(cell):
        return Form.WORDS
    return Form.FIGURE if _may_be_figure(cell) else Form.PHRASE if _has_word(cell) else Form.CODE


def _usual_form(cells: Sequence[str]) -> Form:
    """The form of a column's numbers, if it has them in most rows, or plainly starts with one."""
    forms = Counter(form for form in map(_form_of, cells) if form is not Form.WORDS)
    is_numbered = 2 * forms.total() > len(cells) or any(map(_is_plainly_an_account, cells[:2]))
    return forms.most_common(1)[0][0] if is_numbered else Form.WORDS


class Column:
    """What one column holds in the records above the present row, and what they add up to."""

    def __init__(self, at: int, head: Sequence[str], separator: str | None) -> None:
        self.at, self.form = at, _usual_form(head)
        self.may_be_account = self.form is not Form.WORDS and not any(map(_is_date, head))
        self.seen: set[str] = set()
        self.lengths: set[int] = set()
        self._has_small_numbers = False
        self._readers = [NumberReader(each, point_is_usual=True) for each in separator or ".,"]
        self._figure: Decimal | None = None
        self._sum = self._sum_of_group = Decimal(0)

    def learn(self, cell: str) -> None:
        self.seen.add(cell.strip())
        self.lengths.add(len(cell))
        self._has_small_numbers |= (found := _counter(cell)) is not None and int(found[1]) < 100

    def is_new(self, cell: str) -> bool:
        return cell.strip() not in self.seen

    def is_gap(self, cell: str) -> bool:
        return not cell.strip() and self.is_new(cell)

    def is_worded(self, cell: str) -> bool:
        """Whether words stand where the records have a number."""
        if self.form is Form.WORDS or not cell.strip() or not self.is_new(cell):
            return False
        return _form_of(cell) in {Form.WORDS, Form.PHRASE} - {self.form}

    def is_count(self, cell: str, count: int) -> bool:
        """Some trailers count the header and themselves too. Among small numbers, a count shows nothing."""
        if self._has_small_numbers and _form_of(cell) is self.form:
            return False
        return (found := _counter(cell)) is not None and count <= int(found[1]) <= count + 2

    def is_label(self, cell: str) -> bool:
        return self.is_new(cell) and bool(_is_label(cell))

    def is_hole_or_label(self, cell: str, count: int) -> bool:
        if self.form is Form.WORDS and self.is_new(cell) and (looks_like_data(cell) or _counter(cell)):
            return True
        return self.is_gap(cell) or self.is_worded(cell) or self.is_count(cell, count) or self.is_label(cell)

    def is_another_account(self, cell: str) -> bool:
        if not self.is_new(cell) or _is_filler(cell):
            return False
        if (form := _form_of(cell)) is Form.FIGURE or "@" in cell:
            return True
        return form is self.form and any(abs(len(cell) - length) <= 1 for length in self.lengths)

    def holds_sum(self, cell: str, *, or_its_offset: bool) -> bool:
        """Whether the cell has the sum of all records above, or of those since the last row of totals."""
        self._figure = None
        for reader in self._readers if _may_be_figure(cell) else ():
            with suppress(ValueError):
                self._figure = reader.decimal(cell)
                break
        sums = self._sum, self._sum_of_group, -self._sum if or_its_offset else None
        return self._figure is not None and self._figure != 0 and self._figure in sums

    def add_last_read(self) -> None:
        if self._figure:
            self._sum += self._figure
            self._sum_of_group += self._figure

    def start_group(self) -> None:
        self._sum_of_group = Decimal(0)


class Scan:
    """Goes through a table's rows, and tells which of them are totals.

    `keys` are the columns by which the job tells records apart, and `amount` is its amount's, if it has one.
    """

    def __init__(
        self, head: Sequence[Row], width: int, keys: Sequence[int], amount: int | None, separator: str | None
    ) -> None:
        self._columns = [Column(at, [cells[at] for _, cells in head], separator) for at in range(width)]
        # The first column says whose record it is, unless the job calls it the amount.
        self._summed = self._columns[1:] if amount is None else [self._columns[amount]]
        accounts = [column for column in self._columns if column.may_be_account and column.at != amount]
        self._key = next((self._columns[at] for at in keys if self._columns[at] in accounts), None)
        # With no key, any of them may be the account, and the first only the row's number.
        self.accounts = [self._key] if self._key else accounts
        self._amount, self._count = amount, 0
        # The rows since the last record that have words for an account and a gap, though no sum.
        self._footer: list[Row] = []
        self.ends_in_a_sum = False

    def totals(self, rows: Iterable[Row], last_line: int | None) -> Iterator[int]:
        for line, cells in rows:
            is_last = line == last_line
            may_offset = is_last and self._count > 1
            sums = [one for one in self._summed if one.holds_sum(cells[one.at], or_its_offset=may_offset)]
            self.ends_in_a_sum = bool(sums)
            if self._count and self._is_totals(cells, sums, is_last=is_last):
                yield line
                for column in self._summed:
                    column.start_group()
            else:
                self._add(line, cells)
            if is_last:
                return

    def footer(self) -> list[int]:
        """Such as totals by currency, an average or a balance. A row with no amount is refused for that."""
        rows = self._footer if len(self._footer) <= _FOOTER_ROWS else []
        return [line for line, cells in rows if self._amount is None or cells[self._amount].strip()]

    def has_words_for_account(self, cells: Sequence[str]) -> bool:
        """In the job's key, or in the first column."""
        return any(
            (one is self._key or one.at == 0) and one.is_worded(cells[one.at]) for one in self.accounts[:1]
        )

    def has_gap(self, cells: Sequence[str]) -> bool:
        return any(map(Column.is_gap, self._columns, cells))

    def may_be_totals(self, cells: Sequence[str], count: int) -> bool:
        """Whether a row has any of the signs that show without adding up the `count` others."""
        if len(self.accounts) <= 1 and all(one in self._summed and not self._key for one in self.accounts):
            return True  # Its sum may be all that shows.
        is_unlike = _form_of(cells[self.accounts[0].at]) is not self.accounts[0].form
        return is_unlike or any(one.is_hole_or_label(cells[one.at], count) for one in self._columns)

    def _is_totals(self, cells: list[str], sums: Collection[Column], *, is_last: bool) -> bool:
        if not sums:
            return self._is_stale_totals(cells, is_last=is_last)
        accounts = [column for column in self.accounts if column not in sums]
        if self._leads_with_label(cells) or any(one.is_worded(cells[one.at]) for one in accounts[:1]):
            return True
        # Inside a table, a second record with the first one's amount is far likelier than a subtotal.
        if (self._count == 1 and not is_last) or self._has_own_account(cells, accounts):
            return False
        others = [column for column in self._columns if column not in sums]
        if any(column.is_hole_or_label(cells[column.at], self._count) for column in others):
            return True
        # A table that has no accounts, or nothing else, has no room for a second sign.
        is_stranger = any(column.is_new(cells[column.at]) for column in others)
        if not accounts:
            return is_stranger and is_last and self._count >= _SUM_IS_NO_CHANCE_FROM
        return is_stranger and len(others) == 1

    def _is_stale_totals(self, cells: list[str], *, is_last: bool) -> bool:
        """For a row with no sum. That goes stale when a record is edited, and a trailer may have none."""
        if self.has_words_for_account(cells):
            says_count = is_last and str(self._count) in (cell.strip().lstrip("0") for cell in cells)
            if says_count or _is_label(cells[self.accounts[0].at]):
                return True
        first, *rest = filled(cells) or [""]
        has_own_key = self._key and self._key.is_another_account(cells[self._key.at])
        if has_own_key or not all(map(looks_like_data, rest)):
            return False
        if rest and self._leads_with_label(cells):
            return is_last or self.has_gap(cells) or bool(_is_subtotal(first))
        return (
            is_last and self._count > 1 and self._columns[0].is_gap(cells[0]) and bool(looks_like_data(first))
        )

    def _leads_with_label(self, cells: Sequence[str]) -> bool:
        first = next((column for column in self._columns if cells[column.at].strip()), None)
        return bool(first and first.is_label(cells[first.at]))

    def _has_own_account(self, cells: Sequence[str], accounts: Sequence[Column]) -> bool:
        """Whether the row names somebody. It is then a record, whatever its amount."""
        if not accounts or any(column.is_gap(cells[column.at]) for column in accounts):
            return False
        cell = cells[accounts[0].at]
        return accounts[0].is_another_account(cell) and not accounts[0].is_count(cell, self._count)

    def _add(self, line: int, cells: list[str]) -> None:
        for column in self._summed:
            column.add_last_read()
        self._count += 1
        if self._count > 2 and self.has_words_for_account(cells) and self.has_gap(cells):
            if len(self._footer) <= _FOOTER_ROWS:
                self._footer.append((line, cells))
            return
        if self._count <= HEAD_ROWS:
            for _, record in [*self._footer, (line, cells)]:
                for column, cell in zip(self._columns, record, strict=True):
                    column.learn(cell)
        self._footer.clear()


# Gives all of a table's rows once more.
Again: TypeAlias = Callable[[], Iterable[Row]]

DELETE_IT = "looks like a row of totals; delete it. If it is a record: totals_row=none"


class TotalsRows:
    """Watches a table's rows for totals.

    Adding up every column would slow all files, so only a row that may be totals has the file read again.
    """

    def __init__(self, names: Sequence[str], head: Sequence[Row], fields: Fields, reading: Reading) -> None:
        self._width, self._reading = len(names), reading
        self._keys = [names.index(name) for name in fields.identifiers if name in names]
        self._amount = next((at for at, name in enumerate(names) if name == fields.amount_field), None)
        self._head = list(self._fitted(head))
        self._usual = self._scan(self._head)
        self._is_suspect = bool([*self._usual.totals(self._head, last_line=None)])
        # The column that says whose record a row is.
        self.account = next((column.at for column in self._usual.accounts), None)

    def glance_at_account(self, cell: str) -> None:
        """For each one that is not all digits. The usual length and a digit at the end are enough."""
        column = self._usual.accounts[0]
        if not (column.form is not Form.FIGURE and len(cell) in column.lengths and cell[-1:].isdigit()):
            self._is_suspect = self._is_suspect or (column.is_new(cell) and _form_of(cell) is not column.form)

    def glance(self, cells: list[str]) -> None:
        """Where there is no account, for a row of full width that has an empty cell, or only two cells."""
        self._is_suspect = self._is_suspect or self._usual.has_gap(cells) or any(map(_is_label, cells[:2]))

    def glance_at_values(self, values: Sequence[object]) -> None:
        """For every row of a format whose values have types."""
        if self.account is None:
            if not self._is_suspect and (len(values) == 2 or None in values):
                self.glance(as_cells(values))
        elif (cell := values[self.account]) is None or (isinstance(cell, str) and not cell.isdigit()):
            self.glance_at_account(cell or "")

    def found(self, last: Row, count: int, again: Again) -> list[int]:
        """Their lines. `last` is the last of the table's `count` rows."""
        if self._reading.totals_row == "none":
            return []
        ((last_line, cells),), lines = self._fitted([last]), []
        if self._is_suspect or count <= HEAD_ROWS or self._usual.may_be_totals(cells, count - 1):
            scan = self._scan(self._head)
            lines = [*scan.totals(self._fitted(again()), last_line)]
            # A stated total that agrees has vouched for them.
            lines += scan.footer() if self._reading.totals_row is None else []
        if not lines and min(count, len(self._head)) > 1 and self._opens_with_totals(last_line, count, again):
            return [self._head[0][0]]
        return sorted(lines)

    def refuse(self, last: Row, count: int, again: Again, faults: Faults) -> None:
        for line in self.found(last, count, again):
            if line != last[0] and self._head and line == self._head[0][0]:
                faults.add(DELETE_IT, line, option="totals_row")
            elif line != last[0]:
                advice = f"delete it, or end the table above it with last_line={line - 1}"
                faults.add(
                    f"looks like a row of totals; {advice}. If it is a record: totals_row=none",
                    line,
                    option="last_line",
                )
            elif self._reading.last_line is None and self._reading.totals_row is None:
                advice = f"leave it out with last_line={line - 1}, or keep it with last_line={line}"
                faults.add(f"looks like a row of totals; {advice}", line, option="last_line")
            elif line != self._reading.last_line:
                faults.add(
                    f"looks like a row of totals; leave it out with last_line={line - 1}",
                    line,
                    option="last_line",
                )

    def _opens_with_totals(self, last_line: int, count: int, again: Again) -> bool:
        """Some reports put them right below the header. Such a row is judged as if it stood last."""
        (line, cells), *rest = self._head
        usual, scan = self._scan(self._head), self._scan(self._head)
        if [*usual.totals(rest, last_line=None)] or not usual.may_be_totals(cells, count - 1):
            return False
        below = (row for row in islice(self._fitted(again()), 1, None) if row[0] <= last_line)
        is_found = line in [*scan.totals(chain(below, [(line, cells)]), line), *scan.footer()]
        return is_found and (scan.ends_in_a_sum or usual.has_words_for_account(cells))

    def _scan(self, head: Sequence[Row]) -> Scan:
        return Scan(head, self._width, self._keys, self._amount, self._reading.decimal_separator)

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
            faults.add(DELETE_IT, line, option="totals_row")
