"""All output. Text from files and services stays text: it is no markup, and its escapes are defused."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Annotated, BinaryIO

import typer

STDIN = "<stdin>"
# Set in the `meta` of the context by --json, so that a failure is told in JSON too.
WANTS_JSON = "centercut.json"

# Control characters, the marks that reorder text, and surrogates, which cannot be encoded.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def _remember_json(context: typer.Context, as_json: bool) -> bool:
    context.meta[WANTS_JSON] = as_json
    return as_json


JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.", callback=_remember_json)]


class Failure(Exception):
    """Ends the command with exit code 1. `problem` has the fields of a problem document, for --json."""

    def __init__(self, /, *lines: str, **problem: object) -> None:
        super().__init__(*lines)
        self.document = {"code": "command_failed", "detail": "\n".join(lines), "remedies": [], **problem}


def name_of(file: BinaryIO) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else STDIN


def plain(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, Decimal):
        return f"{value:f}"
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def say(*lines: object) -> None:
    """The command's result, on standard output."""
    print(*map(plain, lines), sep="\n", flush=True)


def note(*lines: object) -> None:
    """Progress and advice, on standard error."""
    print(*map(plain, lines), sep="\n", file=sys.stderr, flush=True)


class LogAsNotes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def answer(as_json: bool, document: object, *lines: str) -> None:
    if as_json:
        from pydantic_core import to_jsonable_python

        print(json.dumps(to_jsonable_python(document), indent=2), flush=True)
    else:
        say(*lines)


def say_json(text: str) -> None:
    """Prints JSON text with its digits as they are. Escaping what is not ASCII changes no value."""
    print(re.sub(r"[^\0-~]+", lambda match: json.dumps(match[0])[1:-1], text), flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], numbers: Iterable[int] = ()) -> list[str]:
    """Lines of aligned columns. Integers, and the columns listed in `numbers`, are set flush right."""
    body = list(rows)
    right = {*numbers, *(index for row in body for index, cell in enumerate(row) if isinstance(cell, int))}
    cells = [list(header), *([_cell(value) for value in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[index]) if index in right else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]


def _cell(value: object) -> str:
    return "-" if value is None else plain(value)


def counted(number: int, noun: str) -> str:
    """Such as "1 record" or "2,000 records"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
