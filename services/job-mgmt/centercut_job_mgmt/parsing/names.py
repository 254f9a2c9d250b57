"""Matches a file's field names to those that the job, its DTO and its online service use."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, PastLimit

_SPACING = re.compile(r"[\s_\-\u200b\ufeff]+")


def fold(name: str) -> str:
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()


class Names:
    """Finds known names in any spelling.

    `Account No`, `account_no` and `accountNo` are one name, unless the definitions tell them apart.
    """

    def __init__(self, known: Iterable[str]) -> None:
        self.known = frozenset(known)
        self._by_fold: dict[str, list[str]] = {}
        for name in self.known:
            self._by_fold.setdefault(fold(name), []).append(name)

    def respell(self, names: Sequence[str]) -> list[str]:
        """Spells each name as the definitions do. Two spellings of one name come out equal, to be refused."""
        absent = self.known.difference(names)
        return [name if name in self.known else self._spelling(name, absent) for name in names]

    def of_columns(self, header: Sequence[str], line: int | None) -> list[str]:
        if len(header) > limits.FIELDS or max(map(len, header), default=0) > limits.FIELD_NAME_CHARACTERS:
            size = f"{limits.FIELDS} fields, or a name of more than {limits.FIELD_NAME_CHARACTERS} characters"
            raise PastLimit(f"the header has more than {size}", line)
        if any("\0" in name for name in header):
            raise Fault(
                "the header holds NUL bytes; if the file is UTF-16, name that charset", line, option="charset"
            )
        names = self.respell(header)
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise Fault(f"{count} columns have this name", line, name)
        return names

    def count_in(self, cells: Sequence[str]) -> int:
        return len(self.known.intersection(self.respell(cells)))

    def _spelling(self, name: str, absent: frozenset[str]) -> str:
        matches = absent.intersection(self._by_fold.get(fold(name), ()))
        return min(matches) if len(matches) == 1 else name
