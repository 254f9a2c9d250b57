"""A file's bytes, read as text."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, PastLimit, quoted

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def first_bytes(file: IO[bytes], size: int = 1024) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


class Text:
    """The file as text, in pieces of bounded size. `as_bytes` makes each byte a character."""

    def __init__(self, content: IO[bytes], charset: str | None, *, as_bytes: bool = False) -> None:
        start = first_bytes(content)
        mark = next(filter(start.startswith, _MARKS), b"")
        # The file's own mark outweighs a habit, such as the charset in a job's `input`.
        is_unicode = charset and charset.lower().startswith("utf")
        self.charset = (None if is_unicode else _MARKS.get(mark)) or charset or "utf-8"
        self._mark = mark.decode("latin-1") if as_bytes else "\ufeff"
        try:
            if as_bytes and "0\n".encode(self.charset) != b"0\n":
                raise Fault(
                    f"a layout counts {self.charset} in characters, and not in bytes", field="charset"
                )
            self._file = io.TextIOWrapper(content, "latin-1" if as_bytes else self.charset, newline="")
        except (LookupError, ValueError):
            raise Fault(f"{quoted(charset)} is no known charset", field="charset") from None

    def lines(self) -> Iterator[str]:
        """From the start of the file, each with its line end. One that is too long comes cut off."""
        return self._from_start(self._file.readline, limits.RECORD_CHARACTERS + 2)

    def pieces(self, length: int) -> Iterator[str]:
        return self._from_start(self._file.read, length)

    def rewind(self) -> None:
        """To the start, past a byte-order mark."""
        self._file.seek(0)
        if self._file.read(len(self._mark)) != self._mark:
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
        """Goes around all reading, so that no line pays for it."""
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
