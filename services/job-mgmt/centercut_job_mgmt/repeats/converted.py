"""A file that is being registered: its rows, and its fingerprints on each basis that is asked for."""

import asyncio
from contextlib import ExitStack
from itertools import islice
from tempfile import TemporaryFile
from typing import BinaryIO

from centercut_job_mgmt.parsing.faults import quoted
from centercut_job_mgmt.parsing.messages import Summary, line_of
from centercut_job_mgmt.repeats.hashing import SHOWN_FAULTS, Basis, Prints
from centercut_job_mgmt.repeats.matching import repeated
from centercut_job_mgmt.repeats.rows import copy_without, values_of
from centercut_job_mgmt.repeats.store import make_prints
from centercut_shared.contracts.problems import Invalid, ProblemCode


class Converted(ExitStack):
    def __init__(self, summary: Summary, rows: BinaryIO) -> None:
        super().__init__()
        self.summary, self.rows = summary, rows
        self._made: dict[int, Prints] = {}

    async def prints(self, basis: Basis) -> Prints:
        """Makes the fingerprints, once. Refuses a file in which an id is missing, or stands twice."""
        if basis.key not in self._made:
            order = basis.order(self.summary.columns)
            prints, idless = await make_prints(order, self.rows, self._new_file())
            if basis.id_field:
                await asyncio.to_thread(self._check_ids, basis.id_field, prints, idless)
            self._made[basis.key] = prints
        return self._made[basis.key]

    async def without(self, kinds: bytearray, kind: int) -> "Converted":
        rows = self._new_file()
        summary = await asyncio.to_thread(copy_without, self.rows, kinds, kind, rows, self.summary)
        return self.enter_context(Converted(summary, rows))

    def place(self, seq: int) -> str:
        line = line_of(seq, self.summary.line_jumps)
        return f"line {line}" if line else f"record {seq}"

    def invalid(self, field: str, messages: dict[int, str]) -> Invalid:
        """`messages` is by seq."""
        jumps, faults = self.summary.line_jumps, sorted(messages.items())
        lines = [f"{self.place(seq)}, {field}: {message}" for seq, message in faults]
        errors = [
            {"line": line_of(seq, jumps), "record": seq, "field": field, "message": message}
            for seq, message in faults
        ]
        return Invalid(
            "\n".join(["Nothing was registered.", *lines]), errors, code=ProblemCode.UNREADABLE_FILE
        )

    def _new_file(self) -> BinaryIO:
        return self.enter_context(TemporaryFile())

    def _check_ids(self, field: str, prints: Prints, idless: list[int]) -> None:
        if idless:
            message = "must be text or a number, and not empty, since it is the job's id_field"
            raise self.invalid(field, dict.fromkeys(idless, message))
        groups = (seqs for bucket in prints.buckets for seqs in repeated(prints, bucket))
        if first_of := {seqs[1]: seqs[0] for seqs in islice(groups, SHOWN_FAULTS)}:
            values = values_of(self.rows, field, first_of)
            messages = {
                seq: f"{quoted(values[seq])} is also the id on {self.place(first)}"
                for seq, first in first_of.items()
            }
            raise self.invalid(field, messages)
