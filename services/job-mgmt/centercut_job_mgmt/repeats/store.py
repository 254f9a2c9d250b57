"""Keeps fingerprints in the database, and finds those that a file shares with them."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import TypeVar

import msgspec

from centercut_job_mgmt.repeats import bases, history
from centercut_job_mgmt.repeats.bases import Basis
from centercut_job_mgmt.repeats.hashing import ANY_CHECK, Outline, Prints, Sample
from centercut_job_mgmt.repeats.history import Earlier
from centercut_job_mgmt.repeats.rows import Rows
from centercut_shared.contracts.job import Job
from centercut_shared.ledger.fingerprints import BUCKETS, entries
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries
from centercut_shared.platform.loops import cancel

SQL = load_queries(__file__)
Result = TypeVar("Result")
# Equal records: their seqs in the file, and their seqs in an acceptance.
Equals = tuple[list[int], list[int]]

# The fingerprints that are looked at in one go. The event loop serves other calls between two of those.
_STORED_AT_ONCE, _OWN_AT_ONCE = 200_000, 8_000


async def keeping_alive(transaction: Connection, work: Awaitable[Result]) -> Result:
    """Awaits `work`, and pings the transaction meanwhile: PostgreSQL ends one whose client is silent."""
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=1))[0]:
            await transaction.execute("SELECT")
        return task.result()
    finally:
        await cancel(task)


async def in_thread(transaction: Connection, work: Callable[..., Result], *arguments: object) -> Result:
    """Does work on a whole file away from the event loop."""
    return await keeping_alive(transaction, asyncio.to_thread(work, *arguments))


async def listed(transaction: Connection, items: Iterable[Result]) -> list[Result]:
    return await in_thread(transaction, list, items)


async def keep(transaction: Connection, acceptance_id: int, basis: Basis, rows: Rows) -> None:
    """Stores the fingerprints of an acceptance's rows, unless they are there."""
    which, fields = (acceptance_id, basis.key), basis.own.fields if basis.of_ids else None
    if not await transaction.fetchval(SQL["open_set"], *which, basis.of_ids, fields, timeout=BULK_TIMEOUT_S):
        return
    prints = await keeping_alive(transaction, rows.prints(basis.theirs))
    await transaction.copy_records_to_table(
        "fingerprints",
        records=((*which, bucket, *prints.read(bucket)) for bucket in prints.buckets),
        columns=("acceptance_id", "basis", "bucket", "hashes", "details"),
        timeout=BULK_TIMEOUT_S,
    )
    outline, sample = prints.report.outline or Outline(None, None), prints.report.sample
    described = outline.stems, outline.endings, msgspec.msgpack.encode(sample) if sample else None
    await transaction.execute(SQL["describe_set"], *which, *described)


@asynccontextmanager
async def rows_of(transaction: Connection, earlier: Earlier) -> AsyncIterator[Rows]:
    with TemporaryFile() as file, Rows(file) as rows:
        await transaction.copy_from_query(
            SQL["rows"], earlier.execution_id, output=file, timeout=BULK_TIMEOUT_S
        )
        file.flush()
        yield rows


async def make(transaction: Connection, earlier: Earlier, basis: Basis) -> None:
    """Makes the fingerprints that an acceptance lacks from its records, unless those are gone by now."""
    if earlier.has(basis.key):
        return
    if await transaction.fetchval(SQL["keep_from_purge"], earlier.id, timeout=BULK_TIMEOUT_S):
        async with rows_of(transaction, earlier) as rows:
            await keep(transaction, earlier.id, basis, rows)
        earlier.sets.append((basis.key, False, None))


async def remember_before_purge(transaction: Connection, job_id: str, acceptance_id: int) -> None:
    """Makes the fingerprints of both content and ids, so that either protects whatever the job becomes."""
    (earlier,) = await history.acceptances(transaction, [acceptance_id])
    await make(transaction, earlier, bases.of_content(job_id, earlier.columns))
    ids = Job.from_stored(await transaction.fetchval(SQL["job"], job_id)).id_fields
    if ids and bases.has_fields(earlier, ids):
        await make(transaction, earlier, bases.of_ids(job_id, ids, earlier.columns))


async def samples(transaction: Connection, among: Sequence[Earlier]) -> dict[int, Sample]:
    """By acceptance id, the sample with all of its columns."""
    whole = {each.id: bases.of_content(each.job_id, each.columns).key for each in among}
    return {
        acceptance_id: msgspec.msgpack.decode(sample, type=Sample)
        for acceptance_id, basis, sample in await transaction.fetch(SQL["samples"], [*whole])
        if basis == whole[acceptance_id]
    }


async def equals(
    transaction: Connection, key: int, prints: Prints, buckets: Sequence[int], among: Sequence[Earlier]
) -> AsyncIterator[tuple[int, Iterator[Equals]]]:
    """Yields the groups of equal records in these buckets, with the id of the acceptance that has them."""
    ids, stored = [each.id for each in among], sum(each.records for each in among)
    step = max(1, min(_STORED_AT_ONCE * BUCKETS // stored, _OWN_AT_ONCE * BUCKETS // max(1, prints.count)))
    for start in range(0, len(buckets), step):
        own = {bucket: prints.read(bucket) for bucket in buckets[start : start + step]}
        wanted = {bucket: set(_numbers(hashes)) for bucket, (hashes, _) in own.items()}
        rows = await transaction.fetch(SQL["hashes"], key, [*own], min(ids), ids, timeout=BULK_TIMEOUT_S)
        hits = {(row[0], row[1]): row[2] for row in rows if not wanted[row[0]].isdisjoint(_numbers(row[2]))}
        found = await transaction.fetch(SQL["details"], key, *zip(*hits, strict=True)) if hits else []
        for bucket, acceptance_id, details in found:
            yield acceptance_id, _equals(own[bucket], (hits[bucket, acceptance_id], details))


def _numbers(hashes: bytes) -> memoryview:
    return memoryview(hashes).cast("Q")


def _equals(own: tuple[bytes, bytes], stored: tuple[bytes, bytes]) -> Iterator[Equals]:
    common = set(_numbers(own[0])).intersection(_numbers(stored[0]))
    sides = [[entry for entry in entries(*side) if entry[0] in common] for side in (own, stored)]
    unchecked = {hashed for side in sides for hashed, check, _ in side if check == ANY_CHECK}
    groups = defaultdict[tuple[int, int], Equals](lambda: ([], []))
    for index, side in enumerate(sides):
        for hashed, check, seq in side:
            groups[hashed, ANY_CHECK if hashed in unchecked else check][index].append(seq)
    return filter(all, groups.values())
