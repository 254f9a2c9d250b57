"""Has fingerprints made away from the event loop."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

import msgspec

from centercut_job_mgmt.repeats.basis import Basis
from centercut_job_mgmt.repeats.hashing import Order, Report, write_prints
from centercut_job_mgmt.repeats.print_file import Prints
from centercut_job_mgmt.repeats.rows import first_fields
from centercut_job_mgmt.workers import run_worker
from centercut_shared.platform.database import Connection
from centercut_shared.platform.loops import cancel

Result = TypeVar("Result")
# With the first seqs that have no id.
Made: TypeAlias = tuple[Prints, list[int]]

# Up to this size, a thread takes less time than starting a process does.
SMALL_BYTES = 1024 * 1024


class Ahead(NamedTuple):
    order: Order
    made: asyncio.Task[Made]


async def make_prints(order: Order, rows: IO[bytes], output: IO[bytes]) -> Made:
    if os.fstat(rows.fileno()).st_size > SMALL_BYTES:
        return await _in_worker(order, rows, output, None)
    return _made(output, await asyncio.to_thread(write_prints, order, rows.fileno(), output))


@asynccontextmanager
async def printing_ahead(
    job_id: str, id_field: str | None, rows: IO[bytes], writing: asyncio.Task[Any]
) -> AsyncIterator[Ahead]:
    """Follows `rows` while they are written, in the hope that no later record brings a new field."""
    columns = first_fields(rows)
    order = Basis.of(job_id, id_field, columns).order(columns)
    with TemporaryFile() as output:
        made = asyncio.create_task(_in_worker(order, rows, output, writing))
        try:
            yield Ahead(order, made)
        finally:
            await cancel(made)


async def keeping_alive(transaction: Connection, work: Awaitable[Result]) -> Result:
    """PostgreSQL ends a transaction whose client is silent for a few seconds."""
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=1))[0]:
            await transaction.execute("SELECT")
        return task.result()
    finally:
        await cancel(task)


async def _in_worker(
    order: Order, rows: IO[bytes], output: IO[bytes], writing: asyncio.Task[Any] | None
) -> Made:
    files, line = (rows.fileno(), output.fileno()), msgspec.json.encode(order) + b"\n"
    report = await run_worker("centercut_job_mgmt.repeats", files, line, until=writing)
    return _made(output, msgspec.json.decode(report, type=Report))


def _made(output: IO[bytes], report: Report) -> Made:
    return Prints(output, report.outline), report.idless
