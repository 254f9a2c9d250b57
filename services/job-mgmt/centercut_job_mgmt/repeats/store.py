"""Has fingerprints made away from the event loop, and keeps them in the database."""

import asyncio
import os
from collections.abc import Awaitable, Sequence
from tempfile import TemporaryFile
from typing import IO, TypeVar

import msgspec

from centercut_job_mgmt.repeats import history
from centercut_job_mgmt.repeats.hashing import Basis, Order, Prints, Report, write_prints
from centercut_job_mgmt.repeats.history import FILES_COMPARED, Earlier
from centercut_job_mgmt.workers import run_worker
from centercut_shared.ledger import lookup
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Queryable, load_queries
from centercut_shared.platform.loops import cancel

Result = TypeVar("Result")

# Up to this size, a thread takes less time than starting a process does.
SMALL_BYTES = 1024 * 1024


async def make_prints(order: Order, rows: IO[bytes], output: IO[bytes]) -> tuple[Prints, list[int]]:
    """Writes the fingerprints of `rows` to `output`. Returns them, and the first seqs that have no id."""
    if os.fstat(rows.fileno()).st_size <= SMALL_BYTES:
        report = await asyncio.to_thread(write_prints, order, rows.fileno(), output)
    else:
        files = rows.fileno(), output.fileno()
        answer = await run_worker("centercut_job_mgmt.repeats", files, msgspec.json.encode(order))
        report = msgspec.json.decode(answer, type=Report)
    return Prints(output, report.outline), report.idless


async def keeping_alive(transaction: Connection, work: Awaitable[Result]) -> Result:
    """Awaits `work`, and pings the transaction meanwhile: PostgreSQL ends one whose client is silent."""
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=1))[0]:
            await transaction.execute("SELECT")
        return task.result()
    finally:
        await cancel(task)


SQL = load_queries(__file__)


async def keep(transaction: Connection, acceptance_id: int, basis: Basis, prints: Prints) -> None:
    await _open_set(transaction, acceptance_id, basis)
    await _fill_set(transaction, acceptance_id, basis, prints)


async def forget_old_contents(transaction: Connection, job_id: str, latest_number: int) -> None:
    """Deletes the content's fingerprints of files that are no longer compared. Those of ids stay."""
    await transaction.execute(SQL["forget"], job_id, latest_number - FILES_COMPARED, timeout=BULK_TIMEOUT_S)


async def missing(
    db: Queryable, job_id: str, id_field: str | None, columns: Sequence[str]
) -> list[tuple[Earlier, Basis]]:
    """What is still to be made, to compare a file that has these columns."""
    if id_field:
        basis = Basis.of(job_id, id_field, columns)
        return [
            (await history.by_id(db, each), basis) for each in await lookup.unindexed(db, job_id, id_field)
        ]
    earlier = await history.last_ten(db, job_id)
    known = {tuple(row) for row in await db.fetch(SQL["sets"], [each.id for each in earlier])}
    wanted = [(each, Basis.of(job_id, None, each.columns, columns)) for each in earlier]
    return [(each, basis) for each, basis in wanted if (each.id, basis.key) not in known]


async def first_alike(db: Queryable, job_id: str, basis: int, prints: Prints) -> int | None:
    """The id of the first acceptance that may have one of these ids."""
    outline = prints.outline
    assert outline is not None
    first: int | None = await db.fetchval(SQL["first_alike"], job_id, basis, outline.stems, outline.endings)
    return first


async def make_from_records(transaction: Connection, earlier: Earlier, basis: Basis) -> None:
    """Makes an earlier acceptance's fingerprints, unless they are there by now or its records are gone."""
    if not await transaction.fetchval(SQL["keep_from_purge"], earlier.id, timeout=BULK_TIMEOUT_S):
        return
    if not await _open_set(transaction, earlier.id, basis):
        return
    with TemporaryFile() as rows, TemporaryFile() as output:
        await transaction.copy_from_query(
            SQL["rows"], earlier.execution_id, output=rows, timeout=BULK_TIMEOUT_S
        )
        rows.flush()
        prints, _ = await keeping_alive(transaction, make_prints(basis.order(earlier.columns), rows, output))
        await _fill_set(transaction, earlier.id, basis, prints)


async def remember_before_purge(transaction: Connection, job_id: str, acceptance_id: int) -> None:
    earlier = await history.by_id(transaction, acceptance_id)
    id_field = await transaction.fetchval(SQL["id_field"], job_id)
    if id_field or earlier.acceptance_no > await history.latest_number(transaction, job_id) - FILES_COMPARED:
        await make_from_records(transaction, earlier, Basis.of(job_id, id_field, earlier.columns))


async def _open_set(transaction: Connection, acceptance_id: int, basis: Basis) -> bool:
    which = acceptance_id, basis.key, basis.id_field is not None
    return bool(await transaction.fetchval(SQL["open_set"], *which, timeout=BULK_TIMEOUT_S))


async def _fill_set(transaction: Connection, acceptance_id: int, basis: Basis, prints: Prints) -> None:
    rows = ((basis.key, acceptance_id, bucket, *prints.read(bucket)) for bucket in prints.buckets)
    columns = "basis", "acceptance_id", "bucket", "hashes", "details"
    await transaction.copy_records_to_table(
        "fingerprints", records=rows, columns=columns, timeout=BULK_TIMEOUT_S
    )
    if outline := prints.outline:
        await transaction.execute(SQL["outline"], acceptance_id, basis.key, outline.stems, outline.endings)
