"""What the parser is asked to do, and what it reports. Both cross a process boundary as JSON."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from centercut_shared.formats.input_files import Format
from centercut_shared.formats.spreadsheet import ORIGIN_COLUMN, split_origin


class Reading(Struct, kw_only=True):
    """How the uploader says that the file is to be read."""

    format: Format
    charset: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    last_line: int | None = None
    sheet: str | None = None
    hidden_rows: str | None = None
    decimal_separator: str | None = None
    date_order: str | None = None
    columns: list[str] | None = None
    totals_row: str | None = None
    # A checked `contracts.layout.Layout`.
    layout: dict[str, Any] | None = None
    piped: bool = False
    # The options of the job's `input`, for those that are not given above.
    usual: "Reading | None" = None


class Rules(Struct, kw_only=True):
    """What the job, its DTO and its online service ask of each record."""

    sequence_key: str | None = None
    lanes: int = 1024
    # A dry run shows a whole batch.
    batch_size: int = 1
    amount_field: str | None = None
    id_fields: list[str] = []
    id_period: str = "always"
    service_fields: list[str] = []
    path_fields: list[str] = []
    query_fields: list[str] = []
    # Each field that a template writes in some formats, with those.
    formatted: list[tuple[str, tuple[str, ...]]] = []
    currency: str | None = None
    currency_decimals: int | None = None
    schema: dict[str, Any] | None = None
    # Further columns that must be there, and why.
    needed: dict[str, str] = {}


# How a column is compared with a record's value. With "words", the value stands within its text.
KeyKind: TypeAlias = Literal["text", "words", "number", "amount", "date", "date-time"]


class StatementKey(Struct):
    column: str
    kind: KeyKind
    is_signed: bool = True
    # For words: the lengths that the records' values have.
    lengths: list[int] = []


class StatementColumns(Struct, kw_only=True):
    """What to read of a statement."""

    keys: list[StatementKey]
    # The columns that must be there, and why.
    needed: dict[str, str]
    amount: str | None = None
    is_negative: bool = False
    minor_digits: int = 0
    status: str | None = None
    # What each value of the status says, by its case-folded spelling.
    says: dict[str, str] = {}
    records_at: str | None = None


class ParseRequest(Struct):
    reading: Reading
    rules: Rules
    execution_id: int
    max_bytes: int
    # For a statement, in place of the rules.
    statement: StatementColumns | None = None


class Summary(Struct, tag=True):
    records: int
    amount: str | None
    columns: list[str]
    digest: bytes
    first_records: list[str]
    # As `Lines` and `Origins` have them.
    line_jumps: list[tuple[int, int | None]] = []
    origins: dict[str, bytes] = {}


class Refusal(Struct, tag=True):
    too_large: bool
    detail: str
    errors: list[dict[str, Any]]


_MOST_JUMPS = 10_000


class Lines:
    """Notes each record's line. Only a record that is not on the line after the one before takes memory."""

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
