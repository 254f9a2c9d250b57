"""The uploaded bytes out of their gzip or zip, within the limits, and the format that they really have."""

import gzip
import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, cast

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, PastLimit, quoted
from centercut_job_mgmt.parsing.source import first_bytes
from centercut_shared.formats.input_files import (
    GZIP_START,
    MEDIA_TYPES,
    TEXT_FORMATS,
    Format,
    binary_format,
    format_of,
)

# What zipfile raises for an archive that is cut off, damaged or encrypted.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


@dataclass(frozen=True)
class Content:
    file: IO[bytes]
    format: Format
    # The most that it may grow to, when its format packs it further.
    limit: int
    # The number of its last line, if that has no line end.
    open_line: int | None


@contextmanager
def unpacked(upload: IO[bytes], declared: Format, max_bytes: int) -> Iterator[Content]:
    limit = limits.expanded_bytes(upload.seek(0, io.SEEK_END), max_bytes)
    with ExitStack() as stack:
        file, found = upload, declared
        if first_bytes(file).startswith(GZIP_START):
            file = cast(IO[bytes], stack.enter_context(gzip.open(file)))
        open_line = _measure(file, limit)
        if file is not upload and found not in TEXT_FORMATS:
            file = _copied(file, stack)
        if found == "zip" or (found == "xls" and binary_format(first_bytes(file)) == "zip"):
            file, found = _only_member(file, limit, stack)
        yield Content(
            file, _checked(found, first_bytes(file)), limit, open_line * (found == declared) or None
        )


def _measure(file: IO[bytes], limit: int) -> int:
    """Costs far less than parsing up to a limit would. Returns the last line's number if it has no end."""
    size, lines, end = 0, 0, b""
    try:
        while block := file.read(limits.MIB):
            size, lines = size + len(block), lines + (block.count(b"\n") or block.count(b"\r"))
            end = (end + block[-2:])[-2:]
            if size > limit:
                raise PastLimit(f"is larger than {limit:,} bytes when decompressed")
            if lines > limits.LINES:
                raise PastLimit(f"has more than {limits.LINES:,} lines")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Fault(f"the compressed data is cut off or damaged: {error}") from None
    file.seek(0)
    return 0 if end.removesuffix(b"\0")[-1:] in b"\r\n" else lines + 1  # UTF-16 has a NUL after it.


def _copied(file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """Readers of binary formats jump about, and each jump back would decompress from the start."""
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy


def _only_member(file: IO[bytes], limit: int, stack: ExitStack) -> tuple[IO[bytes], Format]:
    try:
        archive = open_archive(file, limit)
        if "[Content_Types].xml" in archive.namelist():
            return file, "xlsx"
        members = [each for each in archive.infolist() if not _is_clutter(each)]
        if len(members) != 1:
            names = quoted(", ".join(each.filename for each in members))
            raise Fault(f"the zip archive must hold one file, and holds {len(members)}: {names}")
        member = archive.open(members[0])
        _measure(member, limit)
    except ZIP_DAMAGE as error:
        raise Fault(f"is not a zip archive, or is damaged or encrypted: {quoted(error)}") from None
    name, start = members[0].filename, first_bytes(member)
    found = format_of(name, start)
    if found == "zip" or start.startswith(GZIP_START):
        raise Fault(f"the zip archive holds another archive, {quoted(name)}; unpack it once")
    return member if found in TEXT_FORMATS else _copied(member, stack), found


def open_archive(file: IO[bytes], limit: int) -> zipfile.ZipFile:
    """zipfile gives no more of a member than its stated size, but only inflates in bounded steps."""
    archive = zipfile.ZipFile(file)
    if sum(part.file_size for part in archive.infolist()) > limit:
        raise PastLimit(f"is larger than {limit:,} bytes when unpacked; save it as CSV, with gzip")
    for part in archive.infolist():
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Fault("the zip archive is not packed with deflate, the usual method; pack it again")
        if part.header_offset < 0:
            raise zipfile.BadZipFile("its start is missing")
    return archive


def _is_clutter(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    return member.filename.endswith("/") or "__MACOSX" in path.parts or path.name == ".DS_Store"


def _checked(declared: Format, start: bytes) -> Format:
    found = binary_format(start)
    if declared in TEXT_FORMATS and found:
        raise Fault(
            f"is not text, but {found} or a kind of it; check the Content-Type ({MEDIA_TYPES[found]})"
        )
    if declared == "xls" and not found:
        if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            raise Fault("is a web page or XML under a workbook's name; open it, and save it as xlsx or CSV")
        return "csv"  # Windows gives CSV files this media type.
    return declared
