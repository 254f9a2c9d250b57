"""Tells data from field names, where no definition names a field that would."""

import re
from collections.abc import Sequence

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
