"""What is hashed of a record, so that it can be compared with those of another file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from centercut_job_mgmt.parsing.names import Names, fold
from centercut_job_mgmt.repeats.hashing import Order
from centercut_shared.ledger.fingerprints import basis_of_columns, basis_of_ids


@dataclass(frozen=True)
class Basis:
    key: int
    id_field: str | None = None
    # Folded.
    columns: frozenset[str] = frozenset()

    @classmethod
    def of(cls, job_id: str, id_field: str | None, columns: Sequence[str], other: Sequence[str] = ()) -> Self:
        """For a file with `columns`. That it has more than the `other` does not make its records new ones."""
        if id_field:
            return cls(basis_of_ids(job_id, id_field), id_field)
        own, others = frozenset(map(fold, columns)), frozenset(map(fold, other))
        compared = others if others and others <= own else own
        return cls(basis_of_columns(job_id, compared), columns=compared)

    def order(self, columns: Sequence[str]) -> Order:
        """For a file that spells its columns thus."""
        if self.id_field:
            spelled = dict(zip(Names([self.id_field]).respell(columns), columns, strict=True))
            return Order([spelled.get(self.id_field, self.id_field)], of_ids=True)
        return Order(sorted(name for name in columns if fold(name) in self.columns), of_ids=False)
