"""The rows of a CSV or TSV file, and which delimiter it has."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row, filled, looks_like_data
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.names import Names
from centercut_job_mgmt.parsing.source import Text, record_too_long
from centercut_job_mgmt.parsing.table import within_bounds

DELIMITERS = ",;\t|"
_declared_delimiter = re.compile(r'"?sep=([,;\t|])"?\s*', re.IGNORECASE).fullmatch
_without_space_after_quote = partial(re.compile(r'"[ \t]+(?=[,;|\r\n]|$)').sub, '"')

csv.field_size_limit(2 * limits.RECORD_CHARACTERS)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    # Every delimiter is followed by a space, which is then no part of the cell.
    spaced: bool = False
    # Text may follow a closing quote, such as the tab with which some exports keep a number as it is.
    is_lenient: bool = False


def read_rows(text: Text, dialect: Dialect) -> Iterator[Row]:
    line, size, of_row = 1, 0, list[str]()

    def lines() -> Iterator[str]:
        nonlocal size
        longest = limits.RECORD_CHARACTERS
        with text.decoding():
            pieces = text.lines()
            first = next(pieces)
            for piece in chain(["" if _declared_delimiter(first) else first], pieces):
                if (size := size + len(piece)) > longest:
                    raise record_too_long(line, "; is a quote not closed?")
                if dialect.is_lenient:
                    of_row.append(piece)
                yield piece

    # Strict: otherwise an unclosed quote silently swallows the rows that follow it.
    read = partial(csv.reader, delimiter=dialect.delimiter, skipinitialspace=dialect.spaced)
    reader = read(lines(), strict=not dialect.is_lenient)
    try:
        for cells in reader:
            last = reader.line_num
            if of_row:
                if last > line:
                    next(read(map(_without_space_after_quote, of_row), strict=True))
                of_row.clear()
            if last > line and joins_rows(cells, dialect.delimiter, spaced=dialect.spaced):
                cause = f"quotes join lines {line} to {last} into one row, though each looks like a record"
                raise Fault(f"{cause}; write out what ditto marks stand for, or remove the quotes", line)
            yield line, cells
            line, size = last + 1, 0
    except csv.Error as error:
        advice = 'a quote in a quoted cell is written twice ("")'
        raise Fault(f"a quote is not closed, or text follows its end ({error}); {advice}", line) from None


def find_dialect(text: Text, reading: Reading, names: Names, *, is_lenient: bool = False) -> Dialect:
    def head(delimiter: str) -> list[Row]:
        return _head(text, Dialect(delimiter, is_lenient=is_lenient), reading)

    with text.decoding():
        declared = _declared_delimiter(next(text.lines()))
    delimiter = reading.delimiter or (declared[1] if declared else _find_delimiter(head, reading, names))
    return Dialect(delimiter, delimiter != "\t" and _is_spaced(head(delimiter)), is_lenient)


def _is_spaced(head: list[Row]) -> bool:
    """Whether the first row has a space after each delimiter, and the rest has one after most."""
    rows = [[cell.startswith(" ") for cell in cells[1:]] for _, cells in head if len(cells) > 1]
    below = [is_spaced for row in rows[1:] for is_spaced in row]
    return bool(below) and all(rows[0]) and 2 * sum(below) > len(below)


def _find_delimiter(head: Callable[[str], list[Row]], reading: Reading, names: Names) -> str:
    usual = "\t" if reading.format == "tsv" else ","
    fits = {each: _fit(head(each), names, reading) for each in DELIMITERS}
    best = [each for each in DELIMITERS if fits[each] == max(fits.values())]
    is_table = max(fits.values())[1] and (max(fits.values())[0] or not reading.columns)
    if len(best) > 1 and is_table and not (usual == "\t" and usual in best):
        raise Fault(
            f"could be split at {best[0]!r} or at {best[1]!r}; say which with delimiter", option="delimiter"
        )
    return usual if usual in best else best[0]


def _fit(head: list[Row], names: Names, reading: Reading) -> tuple[int, int, bool, int]:
    """Ranks a dialect: by known names, rows of one width, a first row of that width, and the width."""
    named = max((names.count_in(cells) for _, cells in head), default=0)
    widths = [len(cells) for _, cells in head]
    if reading.columns:
        return widths.count(len(reading.columns)), len(reading.columns) - 1, False, 0
    # A lone field name rules a delimiter out: the ones further down are then parts of cells.
    header = next((cells for _, cells in head if reading.header_line or names.count_in(cells)), None)
    if header is not None and len(header) == 1 and named <= 1:
        return named, 0, False, 0
    width = max((width for width in widths if width > 1), key=widths.count, default=0)
    is_first = bool(head) and widths[0] == width and len(filled(head[0][1])) > 1
    return named, widths.count(width), is_first, width


def _head(text: Text, dialect: Dialect, reading: Reading) -> list[Row]:
    """Reads the first rows on trial. A fault only ends the trial: the real reading will meet it again."""
    head: list[Row] = []
    with suppress(Fault):
        head.extend(islice(within_bounds(read_rows(text, dialect), reading), HEAD_ROWS))
    return head


_LINE_END = re.compile(r"\r\n?|\n")


def joins_rows(cells: list[str], delimiter: str, *, spaced: bool) -> bool:
    """Whether the first and last line of a row would each be a record, if its quotes were plain text.

    Two stray quotes, such as ditto marks, make one row of several, with one's account and another's amount.
    """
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
