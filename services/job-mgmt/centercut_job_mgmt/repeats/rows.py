"""A file of COPY rows, be it an upload or a stored acceptance: its values, and its fingerprints."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from decimal import MAX_PREC, Decimal, localcontext
from itertools import islice
from tempfile import TemporaryFile
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from centercut_job_mgmt.parsing.faults import quoted
from centercut_job_mgmt.parsing.messages import Summary, line_of
from centercut_job_mgmt.repeats import hashing
from centercut_job_mgmt.repeats.hashing import AMOUNT_AT, BODY_AT, SEQ_AT, SHOWN_FAULTS, Order, Prints, Report
from centercut_job_mgmt.workers import run_worker
from centercut_shared.contracts.problems import Invalid, ProblemCode
from centercut_shared.ledger.fingerprints import entries

# Up to this size, a thread takes less time than starting a process does.
_SMALL_BYTES = 1024 * 1024

# A record's values as an export shows them.
Cells = dict[str, str]


def cells_of(body: hashing.Body) -> Cells:
    texts = {name: bytes(value).decode() for name, value in body.items()}
    return {
        name: msgspec.json.decode(text) if text[0] == '"' else text.removeprefix("null")
        for name, text in texts.items()
    }


class Rows(ExitStack):
    """Leaving it removes the files that were made of the rows."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self.file, self._made = file, dict[Order, Prints]()

    async def prints(self, order: Order) -> Prints:
        """Makes the fingerprints, once, and away from the event loop."""
        if order not in self._made:
            rows, output = self.file.fileno(), self._new_file()
            if os.fstat(rows).st_size <= _SMALL_BYTES:
                report = await asyncio.to_thread(hashing.write_prints, order, rows, output)
            else:
                files = rows, output.fileno()
                answer = await run_worker("centercut_job_mgmt.repeats", files, msgspec.json.encode(order))
                report = msgspec.json.decode(answer, type=Report)
            self._made[order] = Prints(output, report)
        return self._made[order]

    def values(self, is_wanted: Callable[[int], object]) -> Iterator[tuple[int, Cells]]:
        """The wanted rows, by seq."""
        for seq, cells in self._lines():
            if is_wanted(seq):
                yield seq, cells_of(hashing.bodies_of([cells[BODY_AT]])[0])

    async def are_told_apart_by(self, fields: Sequence[str]) -> bool:
        prints = await self.prints(Order(tuple(fields)))
        has_twins = await asyncio.to_thread(any, _twins(prints))
        return not (prints.report.seqs_without_id or has_twins)

    def _new_file(self) -> BinaryIO:
        return self.enter_context(TemporaryFile())

    def _lines(self) -> Iterator[tuple[int, list[bytes]]]:
        for block in hashing.blocks(self.file.fileno()):
            for line in block.split(b"\n"):
                cells = line.split(b"\t")
                yield int(cells[SEQ_AT]), cells


def _twins(prints: Prints) -> Iterator[tuple[int, int]]:
    """The seqs of the rows that equal an earlier row, each with that row's."""
    for hashes, details in map(prints.read, prints.buckets):
        if len(set(numbers := memoryview(hashes).cast("Q"))) < len(numbers):
            firsts = dict[tuple[int, int], int]()
            for hashed, check, seq in entries(hashes, details):
                if firsts.setdefault((hashed, check), seq) != seq:
                    yield seq, firsts[hashed, check]


class UploadedRows(Rows):
    def __init__(self, file: BinaryIO, summary: Summary) -> None:
        super().__init__(file)
        self.summary = summary

    async def require_ids(self, fields: Sequence[str], role: str) -> None:
        """Refuses a file in which these fields are empty, or are the same in two rows."""
        prints, named = await self.prints(Order(tuple(fields))), ", ".join(fields)
        if lacking := prints.report.seqs_without_id:
            message = f"must be text or a number, and not empty, since it is {role}"
            raise self.invalid([(seq, named, message) for seq in lacking])
        if twins := await asyncio.to_thread(lambda: dict(islice(_twins(prints), SHOWN_FAULTS))):
            rows = await asyncio.to_thread(lambda: list(self.values(twins.__contains__)))
            ids = {seq: ", ".join(quoted(cells[field]) for field in fields) for seq, cells in rows}
            raise self.invalid(
                [(seq, named, f"{ids[seq]} is also the id on {self.place(twins[seq])}") for seq in ids]
            )

    async def without(self, is_left_out: Callable[[int], bool]) -> "UploadedRows":
        """A row keeps its seq, so that it can still be found in the file."""
        file = self._new_file()
        summary = await asyncio.to_thread(self._copy_without, is_left_out, file)
        return self.enter_context(UploadedRows(file, summary))

    def line(self, seq: int) -> int | None:
        return line_of(seq, self.summary.line_jumps)

    def place(self, seq: int) -> str:
        return f"line {line}" if (line := self.line(seq)) else f"record {seq}"

    def invalid(
        self, faults: Sequence[tuple[int, str, str]], code: ProblemCode = ProblemCode.UNREADABLE_FILE
    ) -> Invalid:
        """Each fault has a seq, a field and a message."""
        lines = [f"{self.place(seq)}, {field}: {message}" for seq, field, message in faults]
        errors = [
            {"line": self.line(seq), "record": seq, "field": field, "message": message}
            for seq, field, message in faults
        ]
        return Invalid(
            "\n".join([f"This file was not registered, because of {lines[0]}", *lines[1:]]), errors, code=code
        )

    def _copy_without(self, is_left_out: Callable[[int], bool], output: BinaryIO) -> Summary:
        whole, count, amount, firsts = self.summary, 0, Decimal(0), list[str]()
        with localcontext(prec=MAX_PREC):
            for seq, cells in self._lines():
                if not is_left_out(seq):
                    output.write(b"\t".join(cells) + b"\n")
                    count += 1
                    if whole.amount is not None:
                        amount += Decimal(cells[AMOUNT_AT].decode())
                    if count <= len(whole.first_records):
                        firsts.append(cells[BODY_AT].replace(b"\\\\", b"\\").decode())
        output.seek(0)
        return replace(whole, records=count, amount=whole.amount and f"{amount:f}", first_records=firsts)
