"""Turns a whole file into rows for COPY: unpacks it, reads its records, checks them and writes them."""

from collections.abc import Callable, Iterator
from typing import IO

from centercut_job_mgmt.parsing.copy_rows import CopyRows
from centercut_job_mgmt.parsing.faults import EnoughFaults, Fault, Faults
from centercut_job_mgmt.parsing.fields import HALF_A_PAIR, Fields, Record
from centercut_job_mgmt.parsing.messages import Origins, ParseRequest, Reading, Refusal, Summary
from centercut_job_mgmt.parsing.readers import Readers, settled
from centercut_job_mgmt.parsing.source import Unpacked, unpacked
from centercut_job_mgmt.parsing.statement import convert_statement


def convert(request: ParseRequest, upload: IO[bytes], rows: IO[bytes]) -> Summary | Refusal:
    """Writes the upload's rows and sums them up, or lists the file's first faults."""
    faults = Faults()
    try:
        with unpacked(upload, request.reading.format, request.max_bytes) as content:
            summary = _convert(request, content, rows, faults)
        if not faults.entries:
            return summary
    except Fault as fault:
        faults.keep(fault, faults.record)
    except EnoughFaults:
        pass
    return faults.refusal()


def _convert(request: ParseRequest, content: Unpacked, rows: IO[bytes], faults: Faults) -> Summary:
    reading = settled(request.reading, content)
    _refuse_broken_pipe(reading, content)
    if request.statement:
        return convert_statement(request.statement, reading, content, rows, faults)
    fields, output = Fields(request.rules), CopyRows(request, rows)
    readers = Readers(reading, fields, faults)
    check_and_write(readers.records(content), content.file.tell, fields, output, faults)
    summary = output.summary(list(readers.columns), readers.table.origins if readers.table else Origins())
    if not faults.entries:
        if not summary.records:
            raise Fault("has no records")
        if readers.table and readers.table.stated_total:
            readers.table.stated_total.check(summary.amount)
    return summary


def _refuse_broken_pipe(reading: Reading, content: Unpacked) -> None:
    """Refuses piped text that ends in mid-line: a pipe just ends, also when its writer has died."""
    is_vouched_for = reading.totals_row == "last" or (reading.layout and reading.layout["trailer"])
    if (
        reading.piped
        and content.open_line
        and reading.format in ("csv", "tsv", "jsonl")
        and not is_vouched_for
    ):
        remedy = "End the last line, or vouch for the whole with expect_amount or expect_records"
        raise Fault(
            f"the piped text ends in mid-line, so it may be cut off. {remedy}",
            content.open_line,
            option="expect_records",
        )


_MOST_RECORDS = 128
_USUAL_BYTES = 64 * 1024
# A batch is sized by the one before, and ends early where far larger records follow.
_MOST_BYTES = 1024 * 1024
_LOOK_EVERY = 8


def check_and_write(
    records: Iterator[Record], bytes_read: Callable[[], int], fields: Fields, output: CopyRows, faults: Faults
) -> None:
    """Checks and writes the records in batches, since a call for each would cost more than the work."""
    # With each record's position in a JSON array, which a fault names.
    batch, positions, size, start = list[Record](), list[int | None](), 1, 0
    try:
        for record in records:
            batch.append(record)
            positions.append(faults.record)
            count = len(batch)
            if count == size or (not count % _LOOK_EVERY and bytes_read() - start > _MOST_BYTES):
                full, batch, start = batch, [], bytes_read()
                written, positions = _pass_on(full, positions, fields, output, faults), []
                fitting = count * _USUAL_BYTES // (written or _USUAL_BYTES)
                size = max(1, min(2 * size, _MOST_RECORDS, fitting))
                faults.stop_if_enough()
    finally:
        # Also when a later fault ends the reading, since the first faults are the ones to list.
        if batch:
            _pass_on(batch, positions, fields, output, faults)


def _pass_on(
    batch: list[Record], positions: list[int | None], fields: Fields, output: CopyRows, faults: Faults
) -> int:
    """Checks and writes one batch, and returns the bytes written.

    A batch with a fault is gone through record by record, to find them all.
    """
    if not (found := fields.type_and_check(batch)):
        written, refused = _write(batch, output)
        if not refused:
            return written
    total = 0
    for at, record in enumerate(batch):
        written, refused = (0, found[at]) if at in found else _write([record], output)
        total += written
        for field, trouble in refused.items():
            faults.keep(Fault.of_cell(trouble, record[0], field), positions[at])
            output.stop_writing()
    return total


def _write(batch: list[Record], output: CopyRows) -> tuple[int, dict[str | None, str | ValueError]]:
    try:
        return output.add(batch), {}
    except Fault as fault:
        return 0, {fault.entry["field"]: fault.entry["message"]}
    except UnicodeError:
        return 0, {None: HALF_A_PAIR}
