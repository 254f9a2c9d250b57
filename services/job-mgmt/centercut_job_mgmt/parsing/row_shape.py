"""What the records of a table look like, to tell a row that names nobody from one that does."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import Enum, auto

from centercut_job_mgmt.parsing.data_cells import looks_like_data

_is_date = re.compile(r"\s*\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[T ].*)?").fullmatch
_has_words = re.compile(r"(?:^|\s)[^\W\d_]{2,}(?:$|[\s:(])|^(?:[^\d_]*|[^\da-z]*|[^\dA-Z]*)$").search
_has_digit = re.compile(r"\d").search
# What a trailer has in place of an account.
_is_filler = re.compile(r"\s*(?:9+|0+)\s*").fullmatch


class Content(Enum):
    EMPTY = auto()
    DATE = auto()
    FIGURE = auto()
    # Letters with digits, such as an IBAN.
    CODE = auto()
    WORDS = auto()


_NAMING = {Content.FIGURE, Content.CODE}
_ALSO_FITS_AMONG = {Content.FIGURE: Content.CODE, Content.CODE: Content.WORDS}


def content_of(cell: str) -> Content:
    if not cell.strip():
        return Content.EMPTY
    if _is_date(cell):
        return Content.DATE
    if looks_like_data(cell):
        return Content.FIGURE
    return Content.WORDS if _has_words(cell) else Content.CODE


class Shape:
    """Learns from records. `keys` are the columns by which the job itself tells them apart."""

    def __init__(self, width: int, keys: Sequence[int]) -> None:
        self._keys = keys
        self._seen = [Counter[Content]() for _ in range(width)]
        self._cells: list[set[str]] = [set() for _ in range(width)]
        self._has_small_numbers = [False] * width
        self._lengths: list[set[int]] = [set() for _ in range(width)]
        self.always_filled: list[int] = []
        self._naming: list[int] = []

    def learn(self, cells: Sequence[str]) -> None:
        for at, cell in enumerate(cells):
            self._seen[at][content_of(cell)] += 1
            self._cells[at].add(cell)
            self._lengths[at].add(len(cell))
            self._has_small_numbers[at] |= len(cell.strip().lstrip("0")) < 3
        self.always_filled = [at for at, seen in enumerate(self._seen) if Content.EMPTY not in seen]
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
        if cell[-1:].isdigit() and len(cell) in self._lengths[at] and Content.CODE in self._seen[at]:
            return True
        return not self.is_new(at, cell) or (content_of(cell) in _NAMING and self.fits(at, cell))

    def _is_usual(self, at: int, cell: str) -> bool:
        has_usual_length = any(abs(len(cell) - length) <= 1 for length in self._lengths[at])
        is_of_the_kind = content_of(cell) in _NAMING & self._seen[at].keys()
        return has_usual_length and is_of_the_kind and not _is_filler(cell)

    def has_usual_key(self, cells: Sequence[str]) -> bool:
        return any(self._is_usual(at, cells[at]) for at in self._keys[:1])

    def has_own_identity(self, cells: Sequence[str], sums: Collection[int]) -> bool:
        at = self.identity(sums)
        return at is not None and self._is_usual(at, cells[at]) and self.is_new(at, cells[at])

    def fits(self, at: int, cell: str) -> bool:
        content = content_of(cell)
        return content in self._seen[at] or _ALSO_FITS_AMONG.get(content) in self._seen[at]

    def has_gap(self, cells: Sequence[str]) -> bool:
        return not all(cells[at].strip() for at in self.always_filled)

    def is_labelled(self, cells: Sequence[str], sums: Collection[int]) -> bool:
        """Words stand where each record has its number."""
        at = self.identity(sums)
        return at is not None and content_of(cells[at]) is Content.WORDS and self.is_new(at, cells[at])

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
        if has_gap and is_unlike and content_of(cells[identity]) is Content.CODE:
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
