"""Where a file's records come from: their lines, and for the rows of an export, their originals."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping

from centercut_shared.formats.spreadsheet import ORIGIN_COLUMN, split_origin

_MOST_JUMPS = 10_000


class Lines:
    """Only a record that is not on the line after the one before it takes memory."""

    def __init__(self) -> None:
        self._ahead: int | None = None
        self.jumps: list[tuple[int, int | None]] = []

    def add(self, first_seq: int, lines: Iterable[int]) -> None:
        for seq, line in enumerate(lines, first_seq):
            if line - seq != self._ahead:
                self._ahead = line - seq
                if len(self.jumps) <= _MOST_JUMPS:
                    self.jumps.append((seq, line if len(self.jumps) < _MOST_JUMPS else None))


def line_of(seq: int, jumps: list[tuple[int, int | None]]) -> int | None:
    start, line = next(jump for jump in reversed(jumps) if jump[0] <= seq)
    return line and line + seq - start


class Origins:
    """For each exported acceptance, pairs of a seq in this file and the seq that the row had there."""

    def __init__(self) -> None:
        self._count = 0
        self._pairs: dict[str, array[int]] = defaultdict(lambda: array("I"))

    def add(self, cells: Mapping[str, str]) -> None:
        """Once for each row of an export. One that does not say where it is from counts under ""."""
        self._count += 1
        cell = cells.get(ORIGIN_COLUMN, "").strip()
        source, seq = split_origin(cell) if cell else ("", 0)
        self._pairs[source].extend((self._count, seq))

    def packed(self) -> dict[str, bytes]:
        return {source: pairs.tobytes() for source, pairs in self._pairs.items()}
