"""Each operation of a URL has a job of its own. But a changed template may only look like another one."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from centercut import Client, Refused
from centercut.sources import is_pipe
from centercut_cli.commands.upload import naming_options
from centercut_cli.run.destination import Destination
from centercut_cli.terminal.output import Failure
from centercut_job_mgmt.intake.names import fold
from centercut_shared.contracts.acceptance import DryRun
from centercut_shared.contracts.execution import ACTIVE


@contextmanager
def unless_sent_to_another_operation(
    client: Client, job_id: str, others: list[Destination], file: BinaryIO, upload: dict[str, Any]
) -> Iterator[tuple[BinaryIO, dict[str, Any]]]:
    """Gives the file and the options to register, since a pipe is used up by the comparison."""
    if not others or file.seekable():
        _compare(client, job_id, others, file, upload)
        yield file, upload
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        upload = upload | {"piped": is_pipe(file)}
        _compare(client, job_id, others, copy, upload)
        yield copy, upload


def sent_as(operation: str, *, is_certain: bool = True) -> Failure:
    how = f"as the operation {operation}" if operation else "with no operation named"
    finding = (
        f"Records of this file have gone to this URL {how}."
        if is_certain
        else f"A file with such columns has gone to this URL {how}, and this one cannot be compared with it."
    )
    return Failure(
        f"{finding} Nothing was sent now.",
        f"If this template does the same, go on where that stopped: add --operation {shlex.quote(operation)}",
        "If the records are meant to go to this operation as well, add --also-here.",
    )


def _compare(
    client: Client, job_id: str, others: list[Destination], file: BinaryIO, upload: dict[str, Any]
) -> None:
    def try_on(job_id: str) -> DryRun:
        start = file.tell()
        try:
            with naming_options():
                return client.dry_run(job_id, file, strict=True, **upload | {"skip_sent": None})
        finally:
            file.seek(start)

    for other in others:
        try:
            suspects, is_certain = _copied(try_on(other.job_id)), True
        except Refused as refusal:
            if refusal.status != 422:
                raise
            # One new row or a dropped column is enough not to fit that job, whatever the other rows are.
            suspects, is_certain = _with_such_columns(client, other.job_id, try_on(job_id).columns), False
        if any(_has_begun(client, other.job_id, number) for number in suspects):
            raise sent_as(other.operation, is_certain=is_certain)


def _copied(found: DryRun) -> set[int]:
    """The acceptances that have taken some of the file's records."""
    copied = {overlap.acceptance_no for overlap in found.overlaps if overlap.shared}
    return copied | ({found.duplicate_of} if found.duplicate_of else set())


def _with_such_columns(client: Client, job_id: str, columns: list[str]) -> set[int]:
    """Records can be equal only where columns were only added, or only removed."""
    own = set(map(fold, columns))
    known = {each.acceptance_no: set(map(fold, each.columns)) for each in client.acceptances(job_id)}
    return {number for number, theirs in known.items() if own <= theirs or theirs <= own}


def _has_begun(client: Client, job_id: str, acceptance_no: int) -> bool:
    """One that was cut off may have made calls that its counts do not show yet."""
    totals = client.totals(job_id, acceptance_no)
    return totals.status in ACTIVE or totals.counts.succeeded + totals.counts.in_doubt > 0
