"""A whole file, from its bytes to rows for COPY."""

from typing import IO

from centercut_job_mgmt.parsing.batches import check_and_write
from centercut_job_mgmt.parsing.copy_rows import CopyRows
from centercut_job_mgmt.parsing.faults import EnoughFaults, Fault, Faults
from centercut_job_mgmt.parsing.fields import Fields
from centercut_job_mgmt.parsing.messages import ParseRequest, Reading, Refusal, Summary
from centercut_job_mgmt.parsing.provenance import Origins
from centercut_job_mgmt.parsing.readers import Readers
from centercut_job_mgmt.parsing.unpacking import Content, unpacked
from centercut_job_mgmt.parsing.usual_options import settled


def convert(request: ParseRequest, upload: IO[bytes], rows: IO[bytes]) -> Summary | Refusal:
    faults = Faults()
    try:
        with unpacked(upload, request.reading.format, request.max_bytes) as content:
            summary = _convert(request, content, CopyRows(request, rows), faults)
        if not faults.entries:
            return summary
    except Fault as fault:
        faults.keep(fault, faults.record)
    except EnoughFaults:
        pass
    return faults.refusal()


def _convert(request: ParseRequest, content: Content, output: CopyRows, faults: Faults) -> Summary:
    reading, fields = settled(request.reading, content), Fields(request.rules)
    _refuse_broken_pipe(reading, content)
    readers = Readers(reading, fields, faults)
    check_and_write(readers.records(content), content.file.tell, fields, output, faults)
    summary = output.summary(list(readers.columns), readers.table.origins if readers.table else Origins())
    if not faults.entries:
        if not summary.records:
            raise Fault("has no records")
        if readers.table and readers.table.stated_total:
            readers.table.stated_total.check(summary.amount)
    return summary


def _refuse_broken_pipe(reading: Reading, content: Content) -> None:
    """A file has its size, but a pipe just ends, also when its writer has died."""
    is_vouched_for = reading.totals_row == "last" or (reading.layout and reading.layout["trailer"])
    if (
        reading.piped
        and content.open_line
        and reading.format in ("csv", "tsv", "jsonl")
        and not is_vouched_for
    ):
        remedy = "End the last line, or vouch for the whole with expect_amount or expect_records"
        raise Fault(f"the piped text ends in mid-line, so it may be cut off. {remedy}", content.open_line)
