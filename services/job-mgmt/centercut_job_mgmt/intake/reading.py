"""How an upload is to be read: its Content-Type, its options, and the `input` of its job."""

from email.message import Message

from fastapi import Request
from msgspec.structs import replace

from centercut_job_mgmt.definitions.kinds import JOBS, LAYOUTS
from centercut_job_mgmt.definitions.store import existing
from centercut_job_mgmt.parsing.messages import Reading
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.layout import Layout
from centercut_shared.contracts.problems import Invalid, NotFound
from centercut_shared.contracts.reading import FileOptions, ReadingOptions
from centercut_shared.formats.input_files import MEDIA_TYPES, Format
from centercut_shared.platform.database import Database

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
    """With `job_id`, that job's `input` stands in for the options that are not given."""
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
    """An empty `columns` or `layout` stays empty, and so lifts the job's."""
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
