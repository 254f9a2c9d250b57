"""Checks and writes records in batches, since a call for each would cost more than the work."""

from collections.abc import Callable, Iterator

from centercut_job_mgmt.parsing.checks import HALF_A_PAIR
from centercut_job_mgmt.parsing.copy_rows import CopyRows
from centercut_job_mgmt.parsing.faults import Fault, Faults
from centercut_job_mgmt.parsing.fields import Fields, Record

_MOST_RECORDS = 128
_USUAL_BYTES = 64 * 1024
# A batch is sized by the one before, and ends early where far larger records follow.
_MOST_BYTES = 1024 * 1024
_LOOK_EVERY = 8


def check_and_write(
    records: Iterator[Record], bytes_read: Callable[[], int], fields: Fields, output: CopyRows, faults: Faults
) -> None:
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
                if faults.entries:
                    output.stop_writing()
    finally:
        # Also when a later fault ends the reading, since the first faults are the ones to list.
        if batch:
            _pass_on(batch, positions, fields, output, faults)


def _pass_on(
    batch: list[Record], positions: list[int | None], fields: Fields, output: CopyRows, faults: Faults
) -> int:
    """Returns the bytes written. A batch with a fault is gone through record by record, to find them all."""
    if not (found := fields.type_and_check(batch)):
        written, refused = _write(batch, output)
        if not refused:
            return written
    total = 0
    for at, record in enumerate(batch):
        written, refused = (0, found[at]) if at in found else _write([record], output)
        total += written
        for field, message in refused.items():
            faults.keep(Fault(message, record[0], field), positions[at])
    return total


def _write(batch: list[Record], output: CopyRows) -> tuple[int, dict[str | None, str]]:
    try:
        return output.add(batch), {}
    except Fault as fault:
        return 0, {fault.entry["field"]: fault.entry["message"]}
    except UnicodeError:
        return 0, {None: HALF_A_PAIR}
