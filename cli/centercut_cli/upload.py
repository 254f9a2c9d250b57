"""Streams an input file to job-mgmt, with the options that say how to read it."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import PurePath
from typing import Annotated, BinaryIO, Literal

import typer

from centercut_cli.api import Api, ApiError, Document, path_of
from centercut_cli.terminal import Failure, name_of

_MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/x-ndjson",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_SUFFIXES = {f".{name}": name for name in _MEDIA_TYPES} | {".ndjson": "jsonl"}
_FIRST_BYTES = {b"{": "jsonl", b"[": "json", b"PK\x03\x04": "xlsx"}
_GZIP = b"\x1f\x8b"
_CHUNK_BYTES = 256 * 1024
_API_NAMES = re.compile(
    r"\b(allow_duplicate|processing_date|expect_records|expect_amount|delimiter|header_line|sheet|"
    r"last_line|decimal_separator|date_order|charset)\b"
)

InputFile = Annotated[
    typer.FileBinaryRead,
    typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines, a JSON array or xlsx; - is standard input."),
]
Format = Annotated[
    Literal["csv", "tsv", "jsonl", "json", "xlsx"] | None,
    typer.Option("--format", help="Default: by the file's name, or else by its first character."),
]
Charset = Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp949. Default: UTF-8.")]
Delimiter = Annotated[str | None, typer.Option(metavar="CHAR", help="Between cells: , ; | or tab.")]
HeaderLine = Annotated[int | None, typer.Option(min=1, metavar="N", help="The line with the field names.")]
LastLine = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The last line to read, above a row of totals.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
DecimalSeparator = Annotated[
    Literal[".", ",", "point", "comma"] | None, typer.Option(help="Settles numbers such as 1,234.")
]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="Settles dates such as 03/04/2026.")]
ExpectRecords = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Refuse a file with another count.")
]
ExpectAmount = Annotated[str | None, typer.Option(metavar="SUM", help="Refuse a file with another sum.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check the file and show its first records; register nothing.")
]


@dataclass(frozen=True)
class Reading:
    format: str | None = None
    charset: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    last_line: int | None = None
    sheet: str | None = None
    decimal_separator: str | None = None
    date_order: str | None = None


def upload(
    api: Api, job_id: str, file: BinaryIO, reading: Reading, key: str | None = None, **query: object
) -> bytes:
    """The answer's bytes: parsed as usual, a dry run's records would lose digits."""
    first = file.read(_CHUNK_BYTES)
    options = asdict(reading)
    media_type = _MEDIA_TYPES[options.pop("format") or _format_of(name_of(file), first)]
    charset = options.pop("charset")
    headers = {
        "Content-Type": f"{media_type}; charset={charset}" if charset else media_type,
        "Content-Encoding": "gzip" if first.startswith(_GZIP) else None,
        "Idempotency-Key": key,
    }
    content = chain([first], iter(partial(file.read, _CHUNK_BYTES), b""))
    path = path_of("jobs", job_id, "acceptances")
    # No limit on the wait: the answer to a large file comes minutes after its last byte.
    request: Document = {
        "params": options | query,
        "headers": headers,
        "content": content,
        "timeout": (5, None, None),
    }
    with _naming_options(), api.stream("POST", path, **request) as response:
        return response.read()


def dry_run_lines(answer: bytes) -> list[str]:
    import msgspec

    raw = msgspec.json.decode(answer, type=dict[str, msgspec.Raw])
    facts = msgspec.json.decode(answer)
    records = msgspec.json.decode(raw["first_records"], type=list[msgspec.Raw])
    lines = [f"The file is valid: {size_of(facts)}. Nothing was registered. Its first records:"]
    lines += [f"  {bytes(record).decode()}" for record in records]
    if facts["duplicate_of"]:
        lines.append(f"These records are already registered, as acceptance {facts['duplicate_of']}.")
    return lines


def size_of(acceptance: Document) -> str:
    records, amount = acceptance["records"], acceptance["amount"]
    return f"{records:,} {'record' if records == 1 else 'records'}" + (f", amount {amount}" if amount else "")


def _format_of(name: str, first: bytes) -> str:
    if known := _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix):
        return known
    if first.startswith(_GZIP):
        raise Failure(f"Say with --format what {name} holds.")
    start = first.removeprefix(codecs.BOM_UTF8).lstrip()
    return next((known for mark, known in _FIRST_BYTES.items() if start.startswith(mark)), "csv")


@contextmanager
def _naming_options() -> Iterator[None]:
    """A refusal names the API's options; add how they are spelt here."""
    try:
        yield
    except ApiError as error:
        if names := dict.fromkeys(_API_NAMES.findall(error.problem["detail"])):
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in names)
            error.args = (*error.args, f"On the command line: {flags}.")
        raise
