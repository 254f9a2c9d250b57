"""The uploaded bytes: decompressed within the limits, then read as text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO, cast

from centercut_job_mgmt.intake import limits
from centercut_job_mgmt.intake.faults import Fault, PastLimit, quoted

GZIP_START = b"\x1f\x8b"
ZIP_START = b"PK\x03\x04"


def decompressed(upload: IO[bytes], max_bytes: int) -> IO[bytes]:
    """Measures the content first, which costs far less than parsing up to a limit would."""
    limit = limits.expanded_bytes(upload.seek(0, io.SEEK_END), max_bytes)
    content = cast(IO[bytes], gzip.open(upload)) if starts_with(upload, GZIP_START) else upload  # noqa: SIM115
    size = lines = 0
    try:
        while block := content.read(limits.MIB):
            size, lines = size + len(block), lines + (block.count(b"\n") or block.count(b"\r"))
            if size > limit:
                raise PastLimit(f"is larger than {limit:,} bytes when decompressed")
            if lines > limits.LINES:
                raise PastLimit(f"has more than {limits.LINES:,} lines")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Fault(f"the gzip data is cut off or damaged: {error}") from None
    content.seek(0)
    return content


def starts_with(file: IO[bytes], signature: bytes) -> bool:
    file.seek(0)
    start = file.read(len(signature))
    file.seek(0)
    return start == signature


class Text:
    """The file as text, in pieces of bounded size."""

    def __init__(self, content: IO[bytes], charset: str | None) -> None:
        if starts_with(content, ZIP_START):
            raise Fault("is a workbook or a zip archive, not text; check the Content-Type")
        self._charset = charset or "utf-8"
        try:
            self._file = io.TextIOWrapper(content, self._charset, newline="")
        except LookupError:
            raise Fault(f"{quoted(charset)} is no known charset", field="charset") from None

    def lines(self) -> Iterator[str]:
        """From the start of the file, each with its line end. One that is too long comes cut off."""
        self._file.seek(0)
        read = partial(self._file.readline, limits.RECORD_CHARACTERS + 2)
        first = read().removeprefix("\ufeff")
        return chain([first], iter(read, ""))

    def block(self) -> str:
        return self._file.read(2 * limits.RECORD_CHARACTERS)

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Goes around all reading, so that no line pays for it."""
        try:
            yield
        except UnicodeError as error:
            raise self._not_in_charset(error) from None

    def _not_in_charset(self, error: UnicodeError) -> Fault:
        message = (
            f"has bytes that are not {self._charset} text. Save the file as UTF-8, or name its charset: "
            "charset=cp949, cp1252 or utf-16, for example, in the Content-Type"
        )
        if not isinstance(error, UnicodeDecodeError):
            return Fault(message)
        # The decoder's input ends where the file now stands.
        content = self._file.buffer
        ahead, line = content.tell() - len(error.object) + error.start, 1
        content.seek(0)
        while ahead > 0 and (block := content.read(min(ahead, limits.MIB))):
            ahead, line = ahead - len(block), line + block.count(b"\n")
        return Fault(message, line)


def record_too_long(line: int, hint: str = "") -> PastLimit:
    return PastLimit(f"the record is longer than {limits.RECORD_CHARACTERS:,} characters{hint}", line)
