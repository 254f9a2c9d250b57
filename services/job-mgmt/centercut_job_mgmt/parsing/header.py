"""Finds the row of field names among the first rows of a table. In doubt it asks for `header_line`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from centercut_job_mgmt.parsing.faults import Fault, quoted
from centercut_job_mgmt.parsing.names import Names, fold

# A number, date or time, or an address: what a record holds, and a header does not.
# No part gives back what it has matched, or one odd cell could take hours.
looks_like_data = re.compile(
    r"\s*+(?:[-+(\u2212]?[$€£¥₩]?\d[\d\s.,:/'\-]*+\)?|[^\s@]++@[^\s.]++\.\S++)\s*"
).fullmatch
_prefix = re.compile(r"[^\W\d_]{1,12}[_-]|[^\W\d_]{2,12}(?=\d{3})").match
_is_word = re.compile(r"[A-Za-z]?[a-z_-]*\d?|[A-Z_-]*").fullmatch
_CODE_DIGITS = 5


def record_like_cell(first: Sequence[str], below: Sequence[Sequence[str]]) -> str | None:
    """A cell of the first row that is of a kind with the cells below it, as no field name is."""
    rows = [cells for cells in below if len(cells) == len(first) and cells != first]
    columns = [pair for pair in zip(first, zip(*rows, strict=True), strict=False) if pair[0].strip()]
    if any(all(map(looks_like_data, column)) for _, column in columns):
        return None  # Words above figures are a header.
    return next((cell for cell, column in columns if _is_one_of(cell, column)), None)


def _is_one_of(cell: str, column: Sequence[str]) -> bool:
    if 2 * column.count(cell) > len(column):  # Such as a currency.
        return True
    if " " in cell or any(map(looks_like_data, column)):
        return False
    if all(sum(map(str.isdigit, each)) >= _CODE_DIGITS for each in (cell, *column)):  # Such as an IBAN.
        return True
    if not (prefix := _prefix(cell)) or _is_word(cell[prefix.end() :]):
        return False
    return all(each.startswith(prefix[0]) and _is_sibling(cell, each) for each in column)


def _is_sibling(cell: str, other: str) -> bool:
    return len(cell) == len(other) or all(any(map(str.isdigit, each)) for each in (cell, other))


# The line on which a row starts, and its cells.
Row: TypeAlias = tuple[int, list[str]]

HEAD_ROWS = 60


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def find_header(head: Sequence[Row], names: Names, header_line: int | None) -> int:
    """The header's index in `head`, the first rows that are not empty."""
    if not head:
        raise Fault("has no records" if header_line is None else f"has nothing from line {header_line} on")
    if header_line is not None:
        if head[0][0] != header_line:
            raise Fault("is empty, so it cannot be the header_line", header_line, option="header_line")
        return 0
    matches = [names.count_in(cells) for _, cells in head]
    return _best_named(head, matches) if any(matches) else _first_of_full_width(head)


def rows_to_pass(head: Sequence[Row], columns: Sequence[str], header_line: int | None) -> int:
    """How many rows precede the records of a table whose `columns` are given.

    The first row is a record, unless it is the `header_line` or repeats those names.
    """
    if header_line is not None or not head:
        line, replaced = head[find_header(head, Names(columns), header_line)]
        if data := next(filter(looks_like_data, replaced), None):
            raise Fault(
                f"holds {quoted(data)}, so it may be a record that header_line would pass over",
                line,
                option="header_line",
            )
        return 1
    (line, first), below = head[0], [cells for _, cells in head[1:] if len(cells) == len(head[0][1])]
    if [*map(fold, first)] == [*map(fold, columns)]:
        return 1
    has_figures_below = any(all(map(looks_like_data, column)) for column in zip(*below, strict=True))
    if not any(map(looks_like_data, first)) and (has_figures_below or Names(columns).count_in(first) > 1):
        remedy = f"leave out columns, or replace these names with header_line={line}"
        raise Fault(f"looks like a header, and not like a record; {remedy}", line, option="header_line")
    return 0


def _best_named(head: Sequence[Row], matches: Sequence[int]) -> int:
    """Finds the row with the most known names.

    Of equals it is the first, unless that is a detail above the table, such as `Account,1234`.
    """
    best = [index for index, count in enumerate(matches) if count == max(matches)]
    index = next((index for index in best if not any(map(looks_like_data, head[index][1]))), best[0])
    _refuse_records_above(head, index)
    return index


def _first_of_full_width(head: Sequence[Row]) -> int:
    widths = [len(filled(cells)) for _, cells in head]
    index = next((index for index, width in enumerate(widths) if width == max(widths)), 0)
    if index and not _is_surely_below_a_title(head, index):
        if len(head[0][1]) == Counter(len(cells) for _, cells in head).most_common(1)[0][0] and widths[0] > 1:
            index = 0  # As wide as the rest: a header with an unnamed column, or a ragged row further down.
        else:
            raise _unclear(head[0][0], f"has fewer cells than line {head[index][0]}")
    line, cells = head[index]
    below = [row for _, row in head[index + 1 :]]
    if data := next(filter(looks_like_data, cells), None) or record_like_cell(cells, below):
        raise _unclear(line, f"holds {quoted(data)}, which looks like data and not like a field name")
    if index == 0 and len(head) > 2 and head[1][0] > line + 1 and head[2][0] == head[1][0] + 1:
        _refuse_possible_title(head)
    return index


def _is_surely_below_a_title(head: Sequence[Row], index: int) -> bool:
    line, cells = head[index]
    if any(map(looks_like_data, cells)) or any(_may_be_record(above, cells) for _, above in head[:index]):
        return False
    is_set_apart = line > head[index - 1][0] + 1
    has_data_below = any(looks_like_data(cell) for _, below in head[index + 1 :] for cell in below)
    return is_set_apart or (has_data_below and all(len(filled(above)) == 1 for _, above in head[:index]))


def _may_be_record(cells: Sequence[str], header: Sequence[str]) -> bool:
    return len(filled(cells)) >= min(3, len(filled(header))) and any(map(looks_like_data, cells))


def _refuse_records_above(head: Sequence[Row], index: int) -> None:
    """Refuses to pass over a row above the header that may be a record."""
    line, header = head[index]
    for above_line, above in head[:index]:
        is_detail = above_line + 1 < line and len(filled(above)) <= 2
        if len(above) == len(header) and _may_be_record(above, header) and not is_detail:
            raise _unclear(above_line, f"may be a record, but the field names are on line {line}")


def _refuse_possible_title(head: Sequence[Row]) -> None:
    """Refuses a first row that stands apart and is as wide as the table, unless data follows it."""
    if not any(map(looks_like_data, head[1][1])):
        raise _unclear(head[0][0], f"may be the header, or a title above a header on line {head[1][0]}")


def _unclear(line: int, reason: str) -> Fault:
    remedy = "Say with header_line which row has the field names or, if none has, give them with columns"
    return Fault(f"{reason}. {remedy}", line, option="header_line")
