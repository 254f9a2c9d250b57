"""Streams an export to a file or to standard output."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from centercut_cli.api import Api, Document
from centercut_cli.terminal import say


def records_of_acceptance(owner: Document) -> str:
    """The path of the export over all rounds; `owner` is an acceptance or one of its executions."""
    return f"/results/jobs/{owner['job_id']}/acceptances/{owner['acceptance_no']}/records"


def copy_export(api: Api, path: str, out: IO[bytes], **query: object) -> None:
    with api.stream("GET", path, params=query) as response:
        out.writelines(response.iter_bytes())
    out.flush()


def print_export(api: Api, path: str, **query: object) -> None:
    """A pipe gets the exact bytes. A terminal would obey the escapes in them."""
    if not sys.stdout.isatty():
        return copy_export(api, path, sys.stdout.buffer, **query)
    with api.stream("GET", path, params=query) as response:
        for line in response.iter_lines():
            say(line)
    return None


def save_export(api: Api, path: str, target: Path, **query: object) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if target.is_symlink() or (target.exists() and not target.is_file()):  # Such as /dev/stdout.
        with target.open("wb") as out:
            return copy_export(api, path, out, **query)
    with drafted_export(api, path, target.parent, **query) as draft:
        draft.replace(target)
    return None


@contextmanager
def drafted_export(api: Api, path: str, folder: Path, **query: object) -> Iterator[Path]:
    """A complete export under a temporary name, which is removed unless the caller renames it."""
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".centercut-")
    try:
        with os.fdopen(descriptor, "wb") as out:
            copy_export(api, path, out, **query)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
