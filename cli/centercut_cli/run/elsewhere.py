"""Notices a file that has gone to another URL, which may be the same service. Only the user knows.

Each URL has a ledger of its own, so no server has both files to compare.
"""

import hashlib
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from centercut import Client
from centercut.discovery import default_folder
from centercut.outages import patiently
from centercut.results import all_rounds
from centercut_cli.run.job import PrivateJob
from centercut_cli.terminal.output import Failure, note
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.problems import ProblemCode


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
                raise sent_as(operation)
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


def as_operation(operation: str) -> str:
    return f"as the operation {operation}" if operation else "with no operation named"


def sent_as(operation: str) -> Failure:
    return Failure(
        f"Records of this file have gone to this URL {as_operation(operation)}. Nothing was sent now.",
        f"If this template does the same, go on where that stopped: add --operation {shlex.quote(operation)}",
        "If the records are meant to go to this operation as well, add --also-here.",
        code=ProblemCode.REPEATED_FILE,
    )
