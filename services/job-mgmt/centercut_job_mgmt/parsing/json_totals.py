"""Looks for totals among JSON records. Other fields may come and go, so only who and how much count."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from centercut_job_mgmt.parsing.faults import EnoughFaults, Fault, Faults
from centercut_job_mgmt.parsing.fields import Fields, Record
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.totals_rows import DELETE_IT, TotalsRows, as_cells


def checked_for_totals(
    source: Callable[[Faults], Iterator[Record]], reading: Reading, fields: Fields, faults: Faults
) -> Iterator[Record]:
    """`source` gives the records from the start. They go by number here: an array may be all on one line."""

    def again() -> Iterator[Record]:
        with suppress(EnoughFaults, Fault):  # The real reading reports them.
            yield from source(Faults())

    def rows() -> Iterator[Row]:
        return enumerate((as_cells(map(values.get, names)) for _, values, _ in again()), 1)

    first = next(again(), None) if fields.amount_field else None
    if not (first and fields.amount_field):
        yield from source(faults)
        return
    who = fields.identifiers or [name for name in first[1] if name != fields.amount_field][:1]
    names = [fields.amount_field, *who]
    totals = TotalsRows(names, [*islice(rows(), HEAD_ROWS)], fields, reading)
    count, last = 0, []
    for count, record in enumerate(source(faults), 1):  # noqa: B007  It is read after the loop.
        last = [*map(record[1].get, names)]  # Before it is typed in place.
        totals.glance_at_values(last)
        yield record
    numbers = set(totals.found((count, as_cells(last)), count, rows))
    for number, (line, _, _) in enumerate(again() if numbers else (), 1):
        if number in numbers:
            faults.record = number if reading.format == "json" else None
            faults.add(DELETE_IT, line)
