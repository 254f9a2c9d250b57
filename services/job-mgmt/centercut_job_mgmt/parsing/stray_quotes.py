"""Two stray quotes, such as ditto marks, make one row of several, with one's account and another's amount."""

import re

from centercut_job_mgmt.parsing.data_cells import looks_like_data

_LINE_END = re.compile(r"\r\n?|\n")


def joins_rows(cells: list[str], delimiter: str, *, spaced: bool) -> bool:
    """Whether the first and last line of a row would each be a record, if its quotes were plain text."""
    for at, cell in enumerate(cells):
        first, *rest = _LINE_END.split(cell)
        # A delimiter with a space after it is prose, as in an address.
        if not rest or (not spaced and f"{delimiter} " in first + rest[-1]):
            continue
        above, below = cells[:at] + first.split(delimiter), rest[-1].split(delimiter) + cells[at + 1 :]
        if len(above) == len(below) == len(cells) and _are_alike(above, below, at):
            return True
    return False


def _are_alike(above: list[str], below: list[str], quoted_at: int) -> bool:
    pairs = [
        (bool(looks_like_data(one)), bool(looks_like_data(other)))
        for at, (one, other) in enumerate(zip(above, below, strict=True))
        if at != quoted_at and one.strip() and other.strip()
    ]
    if not (above[quoted_at].strip() or below[quoted_at].strip()):
        return bool(pairs)  # Each quote is a cell by itself.
    return (True, True) in pairs and all(one == other for one, other in pairs)
