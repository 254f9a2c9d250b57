"""Receives a file, and has it converted away from the event loop. Neither needs the database."""

import asyncio
import errno
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import BinaryIO

import msgspec
from fastapi import Request
from starlette.requests import ClientDisconnect

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.conversion import convert
from centercut_job_mgmt.parsing.messages import IntakeRequest, Refusal, Summary
from centercut_job_mgmt.workers import NO_ROOM, WorkerFailed, run_worker
from centercut_shared.contracts.problems import Invalid, ProblemCode, TooLarge, Unavailable
from centercut_shared.formats import exact_json
from centercut_shared.formats.input_files import GZIP_START, TEXT_FORMATS
from centercut_shared.platform.loops import in_background

SILENCE_S = 300
# Up to this size, converting takes the event loop less time than starting a process does.
SMALL_BYTES = 16 * 1024

_workers = asyncio.Semaphore(2)


@asynccontextmanager
async def spool_files() -> AsyncIterator[tuple[BinaryIO, BinaryIO]]:
    """For the upload and for its rows. They have no names, so not even a crash leaves them behind."""
    try:
        with TemporaryFile() as upload, TemporaryFile() as rows:
            yield upload, rows
    except OSError as error:
        if error.errno not in (*NO_ROOM, errno.ENOENT):
            raise
        raise Unavailable(f"job-mgmt cannot keep the upload in TMPDIR: {error.strerror}.") from None


@asynccontextmanager
async def unless_draining(draining: asyncio.Event) -> AsyncIterator[None]:
    """A shutdown waits for open requests, and must not wait for a slow upload."""

    async def cut_short(deadline: asyncio.Timeout) -> None:
        await draining.wait()
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline, in_background(cut_short(deadline)):
            yield
    except TimeoutError:
        if not draining.is_set():
            raise
        raise Unavailable("Shutting down, and nothing is stored. Send the file again.") from None


async def receive(request: Request, file: BinaryIO, max_bytes: int) -> None:
    too_large = TooLarge(f"The upload is larger than {max_bytes:,} bytes (CENTERCUT_MAX_UPLOAD_BYTES).")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    chunks, size = request.stream(), 0
    try:
        while chunk := await _next_chunk(chunks):
            if (size := size + len(chunk)) > max_bytes:
                raise too_large
            await asyncio.to_thread(file.write, chunk)
    except (ClientDisconnect, TimeoutError):
        raise Invalid(
            "The upload was cut off, and nothing was registered.", code=ProblemCode.UNREADABLE_FILE
        ) from None
    file.seek(0)


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes:
    # Not `wait_for`, which in Python 3.11 loses a cancellation that comes together with a chunk.
    async with asyncio.timeout(SILENCE_S):
        return await anext(chunks)


async def convert_upload(intake: IntakeRequest, upload: BinaryIO, rows: BinaryIO) -> Summary:
    """Fills `rows` with the input of COPY, or raises the file's faults."""
    start = os.pread(upload.fileno(), SMALL_BYTES + 1, 0)
    is_plain_text = intake.reading.format in TEXT_FORMATS and not start.startswith(GZIP_START)
    if len(start) <= SMALL_BYTES and is_plain_text:
        report = await asyncio.to_thread(convert, intake, upload, rows)
    else:
        async with _workers:
            report = await _convert_in_worker(intake, upload.fileno(), rows.fileno())
    if isinstance(report, Refusal):
        if report.too_large:
            raise TooLarge(report.detail, report.errors)
        raise Invalid(report.detail, report.errors, code=ProblemCode.UNREADABLE_FILE)
    rows.seek(0)
    return report


async def _convert_in_worker(intake: IntakeRequest, *files: int) -> Summary | Refusal:
    """A thread would not do: it would hold the GIL, and its memory and time could not be capped."""
    seconds = limits.worker_seconds(os.fstat(files[0]).st_size)
    order = exact_json.dumps(intake).encode()
    try:
        output = await run_worker("centercut_job_mgmt.parsing", files, order, seconds)
    except WorkerFailed as failure:
        if failure.code == -signal.SIGXCPU:
            raise TooLarge(
                f"Reading the file takes more than the {seconds:,} s that its size allows. Send it as CSV."
            ) from None
        if failure.code in (-signal.SIGABRT, -signal.SIGKILL):
            raise TooLarge(
                "Reading the file takes more memory than is allowed. Save a large workbook as CSV."
            ) from None
        raise
    report: Summary | Refusal = msgspec.json.decode(output, type=Summary | Refusal)
    return report
