"""Has fingerprints made away from the event loop."""

import asyncio
import os
from collections.abc import Awaitable
from typing import IO, TypeVar

import msgspec

from centercut_job_mgmt.repeats.hashing import Order, Report, write_prints
from centercut_job_mgmt.repeats.print_file import Prints
from centercut_job_mgmt.workers import run_worker
from centercut_shared.platform.database import Connection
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
