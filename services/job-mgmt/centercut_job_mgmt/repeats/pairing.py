"""Pairs a file's rows with earlier records, one to one: which rows are taken, and which are corrections."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, repeat

from centercut_job_mgmt.repeats.bases import Basis
from centercut_job_mgmt.repeats.history import Earlier, History, Record

# What a row of the file is.
NEW, TAKEN, CORRECTION = range(3)
# In place of a basis, for the rows of an export, which name their records.
BY_ORIGIN = None


class BySeq:
    """A number for each seq, at first zero. A dict would take 25 times the room."""

    def __init__(self) -> None:
        self._numbers = array("I")

    def __getitem__(self, seq: int) -> int:
        return self._numbers[seq] if seq < len(self._numbers) else 0

    def __setitem__(self, seq: int, number: int) -> None:
        self._numbers.extend(repeat(0, seq + 1 - len(self._numbers)))
        self._numbers[seq] = number

    def __iter__(self) -> Iterator[int]:
        """The seqs whose number is not zero."""
        return compress(count(), self._numbers)

    def __len__(self) -> int:
        return len(self._numbers) - self._numbers.count(0)


@dataclass
class Links:
    """The rows that equal records of one acceptance in one respect, such as their origin or their id."""

    # Threes of a row's seq and the `Record` as which the payment stands now, by whether that is taken.
    taken: "array[int]" = field(default_factory=lambda: array("I"))
    unsent: "array[int]" = field(default_factory=lambda: array("I"))
    # Rows that equal each other, under the first of them, which stands for them above.
    equal_rows: dict[int, list[int]] = field(default_factory=dict)


@dataclass(eq=False)
class Common:
    """What the file has in common with one acceptance, of its own job or of another."""

    earlier: Earlier
    is_own: bool
    links: dict[Basis | None, Links] = field(default_factory=lambda: defaultdict(Links))
    # The acceptance's records that a row stands for, and how many of them are taken.
    met: BySeq = field(default_factory=BySeq)
    taken: int = 0
    unsent: int = 0
    # The acceptances in which some of those stand now as cancelled records.
    cancelled_in: set[int] = field(default_factory=set)
    # Whether its ids or `match` were compared, which say which record a row is, changed or not.
    is_identified: bool = False
    is_exact_copy: bool = False
    # The columns apart from which the file looks like a copy of it.
    apart_from: list[str] = field(default_factory=list)

    @property
    def is_named(self) -> bool:
        """Whether a row is known to be a record of it."""
        return any(basis is BY_ORIGIN or basis.identifies for basis in self.links)

    @property
    def has_equals(self) -> bool:
        """Whether a row merely equals a record of it."""
        return any(basis and not basis.identifies for basis in self.links)

    @property
    def is_repeated(self) -> bool:
        """Whether the file as a whole is this one again, exactly or apart from a column or two."""
        return self.is_exact_copy or bool(self.apart_from)

    def is_copy(self, rows: int) -> bool:
        return self.is_repeated or (
            self.has_equals and self.earlier.is_mostly(self.taken + self.unsent, rows)
        )

    def link(self, history: History, basis: Basis | None, rows: list[int], seqs: list[int]) -> None:
        """Of more equal records than rows, those that are taken count. That errs towards sending less."""
        links = self.links[basis]
        followed = [(seq, *history.follow(self.earlier.id, seq)) for seq in seqs]
        if len(seqs) > len(rows):
            followed.sort(key=lambda each: not each[2])
        if len(rows) > 1:
            links.equal_rows[rows[0]] = rows
        for seq, record, is_taken in followed[: len(rows)]:
            (links.taken if is_taken else links.unsent).extend((rows[0], *record))
            if not self.met[seq]:
                self.met[seq] = 1
                self.taken += is_taken
                self.unsent += not is_taken
                if not is_taken and history.standings[record.acceptance_id].is_cancelled(record.seq):
                    self.cancelled_in.add(record.acceptance_id)


class Pairing:
    def __init__(self, rows: int) -> None:
        # By the seq of a row.
        self.kinds = bytearray(rows + 1)
        self._acceptances, self._seqs = BySeq(), BySeq()
        # By acceptance id and seq: the row that stands for that record.
        self.row_of = defaultdict[int, BySeq](BySeq)
        # An exported row, with an earlier row that corrects the same record.
        self.named_twice: dict[int, int] = {}
        # Whether the file has a known row more often than it was registered, as when it is pasted twice.
        self.has_extra_copies = False

    def record_of(self, row: int) -> Record:
        return Record(self._acceptances[row], self._seqs[row])

    def rows(self, kind: int) -> Iterator[int]:
        row = 0
        while (row := self.kinds.find(kind, row + 1)) > 0:
            yield row

    def count(self, kind: int) -> int:
        return self.kinds.count(kind, 1)

    def pair(self, commons: Sequence[Common]) -> None:
        """Records that are taken come first, then those that rows name, then the newest of the others."""
        newest_first = sorted(commons, key=lambda each: -each.earlier.id)
        every = [links for each in newest_first for links in each.links.values()]
        for links in every:
            self._pair(links, links.taken, TAKEN)
        of_job = [item for each in newest_first if each.is_own for item in each.links.items()]
        for basis, links in sorted(of_job, key=lambda item: item[0] is not BY_ORIGIN):
            self._pair(links, links.unsent, CORRECTION, is_by_origin=basis is BY_ORIGIN)
        groups = (rows for links in every for rows in links.equal_rows.values())
        self.has_extra_copies = any(self.kinds[rows[-1]] == NEW for rows in groups)

    def _pair(self, links: Links, threes: Iterable[int], kind: int, *, is_by_origin: bool = False) -> None:
        numbers, kinds = iter(threes), self.kinds
        left = {first: iter(rows) for first, rows in links.equal_rows.items()}
        for first, acceptance_id, seq in zip(numbers, numbers, numbers, strict=True):
            other = self.row_of[acceptance_id][seq]
            if other and _is_among(other, links.equal_rows.get(first, (first,))):
                continue  # A record and its correction are one payment.
            if row := next((row for row in left.get(first, (first,)) if kinds[row] == NEW), None):
                # A second form of a payment that another row already stands for must not go as well.
                kinds[row] = TAKEN if other else kind
                self._acceptances[row], self._seqs[row] = acceptance_id, seq
                if not other:
                    self.row_of[acceptance_id][seq] = row
                elif is_by_origin:
                    self.named_twice[row] = other


def _is_among(row: int, rows: Sequence[int]) -> bool:
    return rows[min(bisect_left(rows, row), len(rows) - 1)] == row
