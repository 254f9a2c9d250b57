"""Refuses a file that has gone to another URL, or to another operation of this URL.

Each of those has a history of its own, so the server does not compare them. Yet another URL may be the same
service, and another operation may be the same one renamed. Only the user knows, and says with --also-here.
"""

import hashlib
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, Self

from centercut import Client, Refused
from centercut.discovery import default_folder
from centercut.outages import patiently
from centercut.results import all_rounds
from centercut.sources import is_pipe
from centercut_cli.run.job import PrivateJob
from centercut_cli.terminal.output import Failure, note
from centercut_job_mgmt.parsing.names import fold
from centercut_shared.contracts.acceptance import DryRun
from centercut_shared.contracts.execution import ACTIVE, Execution
from centercut_shared.contracts.problems import Invalid, ProblemCode


@dataclass(frozen=True)
class SentNote:
    """Says that a file went to a destination. It lies in a folder named after the file's bytes and label."""

    job: PrivateJob
    # None for a pipe, which cannot be read twice.
    path: Path | None

    @classmethod
    def of(cls, file: BinaryIO, job: PrivateJob) -> Self:
        if not file.seekable():
            return cls(job, None)
        start, digest = file.tell(), hashlib.sha256(ascii(job.label).encode())
        while piece := file.read(1024 * 1024):
            digest.update(piece)
        file.seek(start)
        return cls(job, default_folder() / "runs" / "sent" / digest.hexdigest() / job.id)

    @property
    def exists(self) -> bool:
        """Whether this very file has set out for this destination before."""
        return self.path is not None and self.path.exists()

    def refuse_if_sent_elsewhere(self) -> None:
        if self.path and not self.exists and (other := min(self.path.parent.glob("*"), default=None)):
            place, _, operation = other.read_text().partition("\n")
            if place == self.job.place and operation != self.job.operation:
                raise _sent_as(operation)
            raise Failure(
                f"This file has been sent to another URL, at {place}. Nothing was sent now.",
                "If that is the same service, run the command with the URL as it was.",
                "If the records are meant to go to this URL as well, add --also-here.",
                code=ProblemCode.REPEATED_FILE,
            )

    @contextmanager
    def kept_unless_nothing_goes(self, client: Client, execution: Execution) -> Iterator[None]:
        """Writes the note before the first call, for a crash. A run that sent nothing removes it again."""
        try:
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self.path.write_text(f"{self.job.place}\n{self.job.operation}")
        except OSError as error:  # With --dir, nothing else needs that folder.
            note(f"A run of this file to another URL will not be noticed: {error}.")
        yield
        totals = patiently(client.totals, *all_rounds(execution))
        skipped = client.acceptance(*all_rounds(execution)).skipped
        if (
            self.path
            and self.path.exists()
            and not (totals.counts.succeeded + totals.counts.accepted + totals.counts.in_doubt or skipped)
        ):
            self.path.unlink()


@contextmanager
def unless_sent_to_another_operation(
    client: Client, job_id: str, others: list[PrivateJob], file: BinaryIO, upload: dict[str, Any]
) -> Iterator[tuple[BinaryIO, dict[str, Any]]]:
    """Compares the file with the other operations', and gives what to register: of a pipe, a copy."""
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


def _sent_as(operation: str, *, is_certain: bool = True) -> Failure:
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
        code=ProblemCode.REPEATED_FILE,
    )


def _compare(
    client: Client, job_id: str, others: list[PrivateJob], file: BinaryIO, upload: dict[str, Any]
) -> None:
    def try_on(job_id: str) -> DryRun:
        start = file.tell()
        try:
            return client.dry_run(job_id, file, strict=True, **upload | {"skip_sent": None})
        finally:
            file.seek(start)

    for other in others:
        try:
            suspects, is_certain = _copied(try_on(other.id)), True
        except Refused as refusal:
            if refusal.status != Invalid.status:
                raise
            # One new row or a dropped column is enough not to fit that job, whatever the other rows are.
            suspects, is_certain = _with_such_columns(client, other.id, try_on(job_id).columns), False
        if any(_has_begun(client, other.id, number) for number in suspects):
            raise _sent_as(other.operation, is_certain=is_certain)


def _copied(found: DryRun) -> set[int]:
    """The acceptances that have taken some of the file's records."""
    copied = {overlap.acceptance_no for overlap in found.overlaps if overlap.shared}
    return copied | ({found.duplicate_of} if found.duplicate_of else set())


def _with_such_columns(client: Client, job_id: str, columns: list[str]) -> set[int]:
    """The acceptances whose records may equal the file's: columns were only added, or only removed."""
    own = set(map(fold, columns))
    known = {each.acceptance_no: set(map(fold, each.columns)) for each in client.acceptances(job_id)}
    return {number for number, theirs in known.items() if own <= theirs or theirs <= own}


def _has_begun(client: Client, job_id: str, acceptance_no: int) -> bool:
    """Whether any of it may be applied. One that was cut off may have made calls that no count shows."""
    totals = client.totals(job_id, acceptance_no)
    return (
        totals.status in ACTIVE
        or totals.counts.succeeded + totals.counts.accepted + totals.counts.in_doubt > 0
    )
