"""Chooses what a file and an earlier acceptance are compared on: ids, or the columns that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from centercut_job_mgmt.parsing.names import fold
from centercut_job_mgmt.repeats.hashing import Order
from centercut_job_mgmt.repeats.history import Earlier
from centercut_shared.ledger import fingerprints


@dataclass(frozen=True)
class Basis:
    """What is hashed on both sides. Stored fingerprints are found by its `key`."""

    key: int
    theirs: Order = field(hash=False)
    own: Order = field(hash=False)
    # Whether one shared value is proof. Otherwise it takes a copy to say that equal rows are one payment.
    identifies: bool = False
    # Whether it is of the job's id, now or formerly.
    of_ids: bool = False


def of_ids(job_id: str, fields: Sequence[str], columns: Sequence[str] = ()) -> Basis:
    """`columns` are those of the earlier acceptance, which may spell the fields otherwise."""
    spelled = {fold(name): name for name in columns}
    theirs = tuple(name if name in columns else spelled.get(fold(name), name) for name in fields)
    key = fingerprints.basis_of_ids(job_id, *fields)
    return Basis(key, Order(theirs), Order(tuple(fields)), identifies=True, of_ids=True)


def their_names(earlier: Earlier, columns: Sequence[str]) -> dict[str, str]:
    """For each of the file's columns that the acceptance has too, its name there."""
    return {own: name for name, own in counterparts(earlier.columns, columns).items()}


def of_match(earlier: Earlier, fields: Sequence[str], columns: Sequence[str]) -> Basis | None:
    """None if the values of those fields are gone. The acceptance must have had them."""
    names = tuple(map(their_names(earlier, columns).__getitem__, fields))
    key = fingerprints.basis_of_match(earlier.job_id, *names)
    basis = Basis(key, Order(names), Order(tuple(fields)), identifies=True)
    return basis if (earlier.has(key) or not earlier.is_purged) and earlier.knows_all_by(key) else None


def of_content(job_id: str, columns: Sequence[str], own: Sequence[str] = ()) -> Basis:
    """Of an earlier acceptance's `columns`, which the file calls `own` if it has other names for them."""
    names = sorted(zip(map(fold, columns), columns, own or columns, strict=True))
    labels, theirs, mine = (tuple(each[at] for each in names) for at in range(3))
    return Basis(fingerprints.basis_of_content(job_id, labels), Order(theirs, labels), Order(mine, labels))


def counterparts(theirs: Sequence[str], own: Sequence[str]) -> dict[str, str]:
    """For each of their columns, the file's. If as many are gone as are new, they were renamed in order."""
    return _counterparts(tuple(theirs), tuple(own))


@lru_cache(64)
def _counterparts(theirs: tuple[str, ...], own: tuple[str, ...]) -> dict[str, str]:
    exact, spelled = set(own), {fold(name): name for name in own}
    pairs = {name: name if name in exact else spelled[fold(name)] for name in theirs if fold(name) in spelled}
    paired = set(pairs.values())
    gone, new = [name for name in theirs if name not in pairs], [name for name in own if name not in paired]
    return pairs | dict(zip(gone, new, strict=True)) if len(gone) == len(new) else pairs


def has_fields(earlier: Earlier, fields: Sequence[str]) -> bool:
    return set(map(fold, earlier.columns)) >= set(map(fold, fields))


def for_ids(earlier: Earlier, ids: Sequence[str], columns: Sequence[str]) -> Iterator[Basis]:
    """The job's id where the acceptance can be asked for it, and otherwise the ids that it was known by."""
    if ids and has_fields(earlier, ids):
        basis = of_ids(earlier.job_id, ids, earlier.columns)
        if earlier.has(basis.key) or not earlier.is_purged:
            yield basis
            return
    own = {fold(name): mine for name, mine in counterparts(earlier.columns, columns).items()}
    for key, is_of_ids, named in earlier.sets:
        if is_of_ids and (fields := named or _field_of(earlier, key)):
            mine = tuple(own.get(fold(name), "") for name in fields)
            if not all(mine) and len(ids) == len(fields) and not has_fields(earlier, ids):
                mine = tuple(ids)  # The id's column was renamed, among other changes.
            if all(mine):
                yield Basis(key, Order(tuple(fields)), Order(mine), mine == tuple(ids), of_ids=True)


def for_shared_ids(earlier: Earlier, ids: Sequence[str]) -> Iterator[Basis]:
    """The job's id, if another job's acceptance has the same one. Other fields may number other things."""
    if ids and earlier.has((basis := of_ids(earlier.job_id, ids, earlier.columns)).key):
        yield basis


def _field_of(earlier: Earlier, key: int) -> list[str]:
    """0.2.0 did not note which field a set of ids is of."""
    return [name for name in earlier.columns if fingerprints.basis_of_ids(earlier.job_id, name) == key]


def for_content(earlier: Earlier, columns: Sequence[str], *, may_hash: bool) -> Iterator[Basis]:
    """On all columns that have counterparts, and on those alone that have kept their names.

    Without `may_hash`, or after a purge, only stored fingerprints serve.
    """
    pairs = counterparts(earlier.columns, columns)
    unrenamed = {name: own for name, own in pairs.items() if fold(name) == fold(own)}
    for shared in [pairs, unrenamed] if pairs != unrenamed else [pairs]:
        sizes = len(earlier.columns), len(columns)
        if not shared or (len(shared) < min(sizes) and 2 * len(shared) <= max(sizes)):
            continue  # Another layout: the few columns in common do not say which payment a row is.
        basis = of_content(earlier.job_id, [*shared], [*shared.values()])
        if earlier.has(basis.key) or (may_hash and not earlier.is_purged):
            yield basis
        elif earlier.has(key := fingerprints.basis_of_columns(earlier.job_id, set(basis.own.labels or ()))):
            yield replace(basis, key=key, own=Order(basis.own.fields, basis.own.labels, minds_types=True))
