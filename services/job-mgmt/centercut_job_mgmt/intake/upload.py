"""The first steps of an upload: learn how to read the file, receive it, and have it parsed."""

import asyncio
import errno
import hashlib
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.message import Message
from tempfile import TemporaryFile
from typing import BinaryIO

import msgspec
from fastapi import Request
from msgspec.structs import replace
from starlette.requests import ClientDisconnect

from centercut_job_mgmt.definitions.kinds import JOBS, LAYOUTS
from centercut_job_mgmt.definitions.store import existing
from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.conversion import convert
from centercut_job_mgmt.parsing.messages import ParseRequest, Reading, Refusal, Rules, Summary
from centercut_job_mgmt.workers import NO_ROOM, WorkerFailed, run_worker
from centercut_shared.contracts.job import Job, decimals_of
from centercut_shared.contracts.layout import Layout
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Invalid, NotFound, ProblemCode, TooLarge, Unavailable
from centercut_shared.contracts.reading import FileOptions, ReadingOptions
from centercut_shared.formats import exact_json
from centercut_shared.formats.input_files import GZIP_START, MEDIA_TYPES, TEXT_FORMATS, Format
from centercut_shared.formats.placeholders import url_fields
from centercut_shared.formats.value_formats import NO_CURRENCY
from centercut_shared.platform.database import Database, Queryable, load_queries
from centercut_shared.platform.loops import in_background

SQL = load_queries(__file__)


async def read_rules(db: Queryable, job_id: str) -> Rules:
    """What the job, its online service and its DTO ask of each record."""
    row = await db.fetchrow(SQL["definitions"], job_id)
    if row is None:
        raise NotFound(f"There is no job {job_id}.")
    # A newer release's field may be a check on input.
    job, service = Job.to_act_on(row["job"]), OnlineService.to_act_on(row["service"])
    decimals = decimals_of(job.currency) if job.currency else None
    if service.uses_minor_units and decimals is None:
        raise Invalid.field("currency", f"the online service {job.online_service} {NO_CURRENCY}")
    return Rules(
        sequence_key=job.sequence_key,
        # A call holds one record of a key, so batches need many keys in each lane.
        lanes=max(64, job.threads) if service.batch_size > 1 else min(16384, max(1024, 16 * job.threads)),
        batch_size=service.batch_size,
        amount_field=job.amount_field,
        id_fields=job.id_fields,
        id_period=job.id_period,
        service_fields=sorted(service.record_fields()),
        path_fields=url_fields(service.url)[0],
        query_fields=url_fields(service.url)[1],
        formatted=[(field.name, field.formats) for field in service.formatted_fields()],
        currency=job.currency,
        currency_decimals=decimals,
        schema=row["dto"],
    )


FORMATS: dict[str, Format] = {media_type: name for name, media_type in MEDIA_TYPES.items()}
_OTHER_NAMES: dict[str, Format] = {
    "application/csv": "csv",
    "text/plain": "csv",
    "application/jsonl": "jsonl",
    "application/ndjson": "jsonl",
    "application/x-jsonlines": "jsonl",
    "application/x-parquet": "parquet",
    "application/x-zip-compressed": "zip",
}
_SPELLED_OUT = {"tab": "\t", "point": ".", "comma": ","}


async def reading_of(
    db: Database, request: Request, options: FileOptions, job_id: str | None = None
) -> Reading:
    """How the file is to be read, by its Content-Type and options, and then by the `input` of the job."""
    header = Message()
    header["Content-Type"] = request.headers.get("content-type", "")
    if request.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip", "x-gzip"):
        raise Invalid.field("Content-Encoding", "must be gzip, or left out")
    usual = Job.to_act_on((await existing(db, JOBS, job_id)).spec).input if job_id else None
    file_format = (FORMATS | _OTHER_NAMES).get(header.get_content_type())
    # A fixed-width file has no media type of its own.
    if header.get_content_type() == "application/octet-stream" and (
        options.layout or (usual and usual.layout)
    ):
        file_format = "csv"
    if not file_format:
        raise Invalid.field("Content-Type", f"must be one of {', '.join(FORMATS)}; the body is the file")
    return replace(
        await _reading(db, options, file_format, header.get_content_charset()),
        last_line=options.last_line,
        piped=options.piped and not options.has_control_total,
        usual=await _reading(db, usual, file_format, usual.charset) if usual else None,
    )


async def _reading(
    db: Database, options: ReadingOptions, file_format: Format, charset: str | None
) -> Reading:
    """The options as the parser takes them. An empty `columns` or `layout` lifts the job's."""
    names = options.columns
    return Reading(
        format=file_format,
        charset=charset,
        delimiter=_SPELLED_OUT.get(options.delimiter or "", options.delimiter),
        header_line=options.header_line,
        columns=None if names is None else names.split(",") if names else [],
        totals_row=options.totals_row,
        layout=None if options.layout is None else await _layout(db, options.layout),
        sheet=options.sheet,
        hidden_rows=options.hidden_rows,
        decimal_separator=_SPELLED_OUT.get(options.decimal_separator or "", options.decimal_separator),
        date_order=options.date_order,
    )


async def _layout(db: Database, name: str) -> dict[str, object]:
    try:
        return (
            Layout.to_act_on((await existing(db, LAYOUTS, name)).spec).model_dump(mode="json") if name else {}
        )
    except NotFound:
        raise Invalid.field("layout", f"there is no layout {name}") from None


SILENCE_S = 300
# Up to this size, parsing takes the event loop less time than starting a process does.
SMALL_BYTES = 16 * 1024

_workers = asyncio.Semaphore(2)


@asynccontextmanager
async def spool_files() -> AsyncIterator[tuple[BinaryIO, BinaryIO]]:
    """Opens a file for the upload and one for its rows. They have no names, so a crash leaves nothing."""
    try:
        with TemporaryFile() as upload, TemporaryFile() as rows:
            yield upload, rows
    except OSError as error:
        if error.errno not in (*NO_ROOM, errno.ENOENT):
            raise
        raise Unavailable(f"job-mgmt cannot keep the upload in TMPDIR: {error.strerror}.") from None


@asynccontextmanager
async def unless_draining(draining: asyncio.Event) -> AsyncIterator[None]:
    """Cuts the block short with a 503 at a shutdown, which must not wait for a slow upload."""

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


async def receive(request: Request, file: BinaryIO, max_bytes: int) -> str:
    """Writes the request's body to `file`, and gives its SHA-256."""
    too_large = TooLarge(f"The upload is larger than {max_bytes:,} bytes (CENTERCUT_MAX_UPLOAD_BYTES).")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    chunks, size, digest = request.stream(), 0, hashlib.sha256()

    def keep(chunk: bytes) -> None:
        file.write(chunk)
        digest.update(chunk)

    try:
        while chunk := await _next_chunk(chunks):
            if (size := size + len(chunk)) > max_bytes:
                raise too_large
            await asyncio.to_thread(keep, chunk)
    except (ClientDisconnect, TimeoutError):
        raise Invalid(
            "The upload was cut off, and nothing was registered.", code=ProblemCode.UNREADABLE_FILE
        ) from None
    file.seek(0)
    return digest.hexdigest()


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes:
    # Not `wait_for`, which in Python 3.11 loses a cancellation that comes together with a chunk.
    async with asyncio.timeout(SILENCE_S):
        return await anext(chunks)


async def parse(order: ParseRequest, upload: BinaryIO, rows: BinaryIO) -> Summary:
    """Fills `rows` with the input of COPY, or raises the file's faults."""
    start = os.pread(upload.fileno(), SMALL_BYTES + 1, 0)
    is_plain_text = order.reading.format in TEXT_FORMATS and not start.startswith(GZIP_START)
    if len(start) <= SMALL_BYTES and is_plain_text:
        report = await asyncio.to_thread(convert, order, upload, rows)
    else:
        async with _workers:
            report = await _parse_in_worker(order, upload.fileno(), rows.fileno())
    if isinstance(report, Refusal):
        if report.too_large:
            raise TooLarge(report.detail, report.errors)
        raise Invalid(report.detail, report.errors, code=ProblemCode.UNREADABLE_FILE)
    rows.seek(0)
    return report


async def _parse_in_worker(order: ParseRequest, *files: int) -> Summary | Refusal:
    """Parses in a process. A thread would hold the GIL, and its memory and time could not be capped."""
    seconds = limits.worker_seconds(os.fstat(files[0]).st_size)
    try:
        output = await run_worker(
            "centercut_job_mgmt.parsing", files, exact_json.dumps(order).encode(), seconds
        )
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
