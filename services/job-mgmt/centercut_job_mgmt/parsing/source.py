"""Takes an upload out of its gzip or zip, within the limits, and reads it as text."""

import codecs
import gzip
import io
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, cast

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, PastLimit, quoted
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
class Unpacked:
    file: IO[bytes]
    format: Format
    # The most that it may grow to, when its format packs it further.
    limit: int
    # The number of its last line, if that has no line end.
    open_line: int | None


@contextmanager
def unpacked(upload: IO[bytes], declared: Format, max_bytes: int) -> Iterator[Unpacked]:
    """Opens the file inside the upload, with the format that it really has."""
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
        yield Unpacked(
            file, _checked(found, first_bytes(file)), limit, open_line * (found == declared) or None
        )


def _measure(file: IO[bytes], limit: int) -> int:
    """Refuses a file past the limits, which costs far less than parsing up to them.

    Returns the number of the last line if that has no line end, and otherwise 0.
    """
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
    """Unpacks into a temporary file. Binary formats jump about, and each jump back would unpack anew."""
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
    """Opens a zip archive whose members fit the limit.

    zipfile gives no more of a member than its stated size, but only deflate is unpacked in bounded steps.
    """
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


_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def first_bytes(file: IO[bytes], size: int = 1024) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


class Text:
    """The file as text, in pieces of bounded size. `as_bytes` makes each byte a character."""

    def __init__(self, content: IO[bytes], charset: str | None, *, as_bytes: bool = False) -> None:
        start = first_bytes(content)
        bom = next(filter(start.startswith, _BOMS), b"")
        # The file's own byte-order mark outweighs a habit, such as the charset in a job's `input`.
        is_unicode = charset and charset.lower().startswith("utf")
        self.charset = (None if is_unicode else _BOMS.get(bom)) or charset or "utf-8"
        self._bom = bom.decode("latin-1") if as_bytes else "\ufeff"
        try:
            if as_bytes and "0\n".encode(self.charset) != b"0\n":
                raise Fault(
                    f"a layout counts {self.charset} in characters, and not in bytes",
                    field="charset",
                    option="charset",
                )
            self._file = io.TextIOWrapper(content, "latin-1" if as_bytes else self.charset, newline="")
        except (LookupError, ValueError):
            raise Fault(f"{quoted(charset)} is no known charset", field="charset", option="charset") from None

    def lines(self) -> Iterator[str]:
        """From the start of the file, each with its line end. One that is too long comes cut off."""
        return self._from_start(self._file.readline, limits.RECORD_CHARACTERS + 2)

    def pieces(self, length: int) -> Iterator[str]:
        return self._from_start(self._file.read, length)

    def rewind(self) -> None:
        """Goes to the start, past a byte-order mark."""
        self._file.seek(0)
        if self._file.read(len(self._bom)) != self._bom:
            self._file.seek(0)

    def _from_start(self, read: Callable[[int], str], size: int) -> Iterator[str]:
        self.rewind()
        return chain([read(size)], iter(partial(read, size), ""))

    def block(self) -> str:
        return self._file.read(2 * limits.RECORD_CHARACTERS)

    def decode(self, piece: str) -> str:
        return piece.encode("latin-1").decode(self.charset)

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Turns an error of decoding into a fault. It goes around all reading, so no line pays for it."""
        try:
            yield
        except UnicodeError as error:
            raise self._not_in_charset(error) from None

    def _not_in_charset(self, error: UnicodeError) -> Fault:
        message = (
            f"has bytes that are not {self.charset} text. Save the file as UTF-8, or name its charset: "
            "charset=cp949, cp1252 or utf-16, for example, in the Content-Type"
        )
        if not isinstance(error, UnicodeDecodeError):
            return Fault(message, option="charset")
        # The decoder's input ends where the file now stands.
        content = self._file.buffer
        ahead, line = content.tell() - len(error.object) + error.start, 1
        content.seek(0)
        while ahead > 0 and (block := content.read(min(ahead, limits.MIB))):
            ahead, line = ahead - len(block), line + block.count(b"\n")
        return Fault(message, line, option="charset")


def record_too_long(line: int, hint: str = "") -> PastLimit:
    return PastLimit(f"the record is longer than {limits.RECORD_CHARACTERS:,} characters{hint}", line)
