"""A path, a binary file or an iterable of mappings, as the body of an upload."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, cast, runtime_checkable

from centercut.documents import exact_json, refusal
from centercut_shared.contracts.problems import Invalid
from centercut_shared.formats.input_files import MEDIA_TYPES, Format, format_of

_CHUNK_BYTES = 256 * 1024


@runtime_checkable
class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes: ...


Source = str | os.PathLike[str] | BinaryFile | Iterable[Mapping[str, Any]]


@contextmanager
def body_of(source: Source, format: str | None, charset: str | None) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The Content-Type and the pieces. The API knows gzip by its first bytes."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield _body_of_file(file, format, charset)
    elif isinstance(source, BinaryFile):
        yield _body_of_file(source, format, charset)
    else:
        yield MEDIA_TYPES["jsonl"], _json_lines(source)


def _json_lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """The rows as JSON Lines. Each is encoded at once, since its source may change it to make the next."""
    lines = bytearray()
    for row in rows:
        exact_json.encode_into(row, lines, -1)
        lines += b"\n"
        if len(lines) >= _CHUNK_BYTES:
            yield bytes(lines)
            lines.clear()
    yield bytes(lines)


def _body_of_file(file: BinaryFile, format: str | None, charset: str | None) -> tuple[str, Iterator[bytes]]:
    if format is not None and format not in MEDIA_TYPES:
        raise refusal(Invalid.field("format", f"must be one of {', '.join(MEDIA_TYPES)}"))
    if charset and not (charset.isascii() and charset.isprintable()):
        raise refusal(Invalid.field("charset", "is no known charset"))
    first = file.read(_CHUNK_BYTES)
    if not isinstance(first, bytes):
        raise TypeError("Open the file in binary mode, with 'rb'.")
    media_type = MEDIA_TYPES[cast(Format, format) or format_of(str(getattr(file, "name", "")), first)]
    pieces = chain([first], iter(partial(file.read, _CHUNK_BYTES), b""))
    return f"{media_type}; charset={charset}" if charset else media_type, pieces


def file_name_of(source: Source) -> str | None:
    """The last part of a path or of an open file's name. Standard input and rows have none."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike) or name == "<stdin>":
        return None
    return os.fsencode(Path(name).name).decode(errors="replace")[:255] or None


def is_pipe(source: Source) -> bool:
    """Whether the source is a pipe, whose end looks the same if its writer has finished or died."""
    with suppress(OSError, AttributeError, ValueError):
        place = source if isinstance(source, str | os.PathLike) else source.fileno()  # type: ignore[union-attr]
        mode = os.stat(place).st_mode  # noqa: PTH116  It may be a descriptor.
        # Some programs give their child a socket as its standard input.
        return stat.S_ISFIFO(mode) or (place == 0 and stat.S_ISSOCK(mode))
    return False
