"""Has fingerprints made away from the event loop."""

import asyncio
import errno
import os
import sys
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

import msgspec

from centercut_job_mgmt.repeats.basis import Basis
from centercut_job_mgmt.repeats.hashing import Order, Report, write_prints
from centercut_job_mgmt.repeats.print_file import Prints
from centercut_job_mgmt.repeats.rows import first_fields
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
    files = rows.fileno(), output.fileno()
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "centercut_job_mgmt.repeats", *map(str, files)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        pass_fds=files,
    )
    try:
        assert worker.stdin is not None
        worker.stdin.write(msgspec.json.encode(order) + b"\n")
        if writing:
            await asyncio.wait([writing])
        worker.stdin.close()
        report, _ = await worker.communicate()
    finally:
        if worker.returncode is None:
            worker.kill()
            await worker.wait()
    if worker.returncode in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        raise OSError(worker.returncode, os.strerror(worker.returncode))
    if worker.returncode:
        raise RuntimeError(f"Making fingerprints ended with {worker.returncode}.")
    return _made(output, msgspec.json.decode(report, type=Report))


def _made(output: IO[bytes], report: Report) -> Made:
    return Prints(output, report.outline), report.idless
