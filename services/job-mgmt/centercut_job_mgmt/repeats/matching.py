"""Finds the fingerprints that a file shares with stored ones, a few buckets at a time."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple, TypeAlias

from centercut_job_mgmt.repeats.hashing import ANY_CHECK, Prints
from centercut_shared.ledger.fingerprints import BUCKETS, DETAIL
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)
_ALL_HASHES = SQL["all_hashes"].format(rows=SQL["hashes"])

# Equal records: their seqs in the file, and their seqs in an acceptance.
Equals: TypeAlias = tuple[list[int], list[int]]

# What is read at once. The event loop serves other calls between two reads.
_STORED_BYTES = 1024 * 1024
_OWN_ENTRIES = 16_000


class Among(NamedTuple):
    """Acceptances by id: all from the first on, or only some of those."""

    first: int
    only: list[int] | None = None


async def matches(
    transaction: Connection,
    prints: Prints,
    basis: int,
    among: Among,
    *,
    least: int,
    newest_first: bool,
) -> AsyncIterator[tuple[int, list[Equals]]]:
    """Yields the groups of equal records, with the id of the acceptance that has them.

    It ends early if nothing is found until fewer than `least` of the file's records are left to look for.
    """
    left, has_found = prints.count, False
    start, size, most = 0, 16, max(1, _OWN_ENTRIES * BUCKETS // max(1, prints.count))
    while (has_found or left >= least) and (buckets := prints.buckets[start : start + min(size, most)]):
        start, left = start + len(buckets), left - prints.count_in(buckets[0], buckets[-1])
        stored = await transaction.fetchval(_ALL_HASHES, basis, buckets, *among, timeout=BULK_TIMEOUT_S)
        size = max(1, min(4 * size, len(buckets) * _STORED_BYTES // (1 + len(stored))))
        if not stored:
            continue
        own_hashes, _ = prints.read(buckets[0], buckets[-1])
        in_common = set(_numbers(own_hashes)).intersection(_numbers(stored))
        if not (buckets := sorted({hashed % BUCKETS for hashed in in_common})):
            continue
        rows = await transaction.fetch(SQL["hashes"], basis, buckets, *among, timeout=BULK_TIMEOUT_S)
        own = {bucket: prints.read(bucket) for bucket in {row["bucket"] for row in rows}}
        wanted = {bucket: set(_numbers(hashes)) for bucket, (hashes, _) in own.items()}
        hits = {(row[1], row[0]): row[2] for row in rows if not wanted[row[0]].isdisjoint(_numbers(row[2]))}
        has_found = has_found or bool(hits)
        found = await transaction.fetch(SQL["details"], basis, *zip(*hits, strict=True)) if hits else []
        for acceptance_id, bucket, details in sorted(found, key=lambda row: row[0], reverse=newest_first):
            yield acceptance_id, list(_equals(own[bucket], (hits[acceptance_id, bucket], details)))


def repeated(prints: Prints, bucket: int) -> Iterator[list[int]]:
    """The seqs of records that are equal within the file."""
    own = prints.read(bucket)
    if len(set(hashes := _numbers(own[0]))) < len(hashes):
        yield from (seqs for seqs, _ in _equals(own, own) if len(seqs) > 1)


def _numbers(hashes: bytes) -> memoryview:
    return memoryview(hashes).cast("Q")


def _equals(own: tuple[bytes, bytes], stored: tuple[bytes, bytes]) -> Iterator[Equals]:
    common = set(_numbers(own[0])).intersection(_numbers(stored[0]))
    sides = [
        [
            entry
            for entry in zip(_numbers(hashes), DETAIL.iter_unpack(details), strict=True)
            if entry[0] in common
        ]
        for hashes, details in (own, stored)
    ]
    unchecked = {hashed for side in sides for hashed, (check, _) in side if check == ANY_CHECK}
    groups = defaultdict[tuple[int, int], Equals](lambda: ([], []))
    for index, side in enumerate(sides):
        for hashed, (check, seq) in side:
            groups[hashed, ANY_CHECK if hashed in unchecked else check][index].append(seq)
    return filter(all, groups.values())
