"""Looks at the values of rows: what has changed, what a spreadsheet has spoilt, and what could be an id."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations, islice

from centercut_job_mgmt.parsing.faults import quoted
from centercut_job_mgmt.repeats import bases, spelling, store
from centercut_job_mgmt.repeats.comparison import Comparison, Upload
from centercut_job_mgmt.repeats.hashing import SHOWN_FAULTS
from centercut_job_mgmt.repeats.history import Earlier, Record
from centercut_job_mgmt.repeats.pairing import CORRECTION, NEW, TAKEN, Common
from centercut_job_mgmt.repeats.rows import Cells, Rows
from centercut_job_mgmt.repeats.store import keeping_alive
from centercut_shared.contracts.acceptance import Change, ComparedRow, RowKind

ROWS_SHOWN = 20
_FIELDS_SHOWN, _CHARACTERS_SHOWN = 100, 200
_ROWS_AT_ONCE = 2000
_MOST_PROPOSALS, _FIELDS_PAIRED = 3, 12
# A spreadsheet keeps so many digits of a number.
_DIGITS_KEPT = 15
_is_number = re.compile(r"[-+]?\d{1,80}(?:\.\d{1,80})?(?:[eE][-+]?\d{1,3})?").fullmatch


async def sample(comparison: Comparison) -> list[ComparedRow]:
    """The file's first rows of each kind, each beside the record that it stands for."""
    pairing, file = comparison.pairing, comparison.upload.file

    def choose() -> list[tuple[RowKind, int, Cells]]:
        skipped = {key: set(each.skipped) for key, each in comparison.history.standings.items()}
        chosen = {kind: list[int]() for kind in RowKind}
        chosen[RowKind.NEW] += islice(pairing.rows(NEW), ROWS_SHOWN)
        chosen[RowKind.CORRECTED] += islice(pairing.rows(CORRECTION), ROWS_SHOWN)
        for row in pairing.rows(TAKEN):
            record = pairing.record_of(row)
            kind = RowKind.CHANGED_AFTER_SENDING if comparison.has_changed(row) else RowKind.SENT
            rows = chosen[RowKind.SKIPPED if record.seq in skipped[record.acceptance_id] else kind]
            rows += [row] * (len(rows) < ROWS_SHOWN)
        kinds = {row: kind for kind, rows in chosen.items() for row in rows}
        return [(kinds[row], row, cells) for row, cells in islice(file.values(kinds.get), len(kinds))]

    chosen = await keeping_alive(comparison.transaction, asyncio.to_thread(choose))
    records = {row: pairing.record_of(row) for kind, row, _ in chosen if kind != RowKind.NEW}
    # Another job's values are not for whoever may send to this one.
    by_id, job_id = comparison.history.by_id, comparison.upload.job_id
    own = [each for each in records.values() if by_id[each.acceptance_id].job_id == job_id]
    originals, shown = await comparison.history.values(own), []
    for kind, row, cells in chosen:
        one = ComparedRow(kind=kind, seq=row, line=file.line(row), values=_shortened(cells))
        if record := records.get(row):
            earlier = comparison.history.by_id[record.acceptance_id]
            one.acceptance_no, one.earlier_seq = earlier.acceptance_no, record.seq
            one.changes = [
                Change(field=field, old=old[:_CHARACTERS_SHOWN], new=new[:_CHARACTERS_SHOWN])
                for field, old, new in _changes(comparison.upload, earlier, originals.get(record), cells)
                if kind == RowKind.CORRECTED or spelling.usual(old) != spelling.usual(new)
            ][:_FIELDS_SHOWN]
        shown.append(one)
    return shown


def _changes(
    upload: Upload, earlier: Earlier, old: Cells | None, new: Cells
) -> Iterator[tuple[str, str, str]]:
    """Each field that differs, with both values. Nothing is known of a record that is purged or erased."""
    pairs = bases.counterparts(earlier.columns, upload.file.summary.columns)
    before = {pairs.get(name, name): value for name, value in (old or {}).items()}
    for field in new | before if old else ():
        if before.get(field, "") != new.get(field, ""):
            yield field, before.get(field, ""), new.get(field, "")


def _shortened(cells: Cells) -> Cells:
    return {name: value[:_CHARACTERS_SHOWN] for name, value in islice(cells.items(), _FIELDS_SHOWN)}


async def spoilt_cells(comparison: Comparison) -> list[tuple[int, str, str]]:
    """The first cells of corrections that differ from their originals just as a spreadsheet leaves them."""
    pairing, upload, faults = comparison.pairing, comparison.upload, list[tuple[int, str, str]]()
    rules = upload.rules
    identifiers = {rules.sequence_key, *rules.id_fields, *rules.path_fields, *rules.query_fields}
    rows = (
        upload.file.values(lambda row: pairing.kinds[row] == CORRECTION)
        if pairing.count(CORRECTION)
        else iter(())
    )
    while len(faults) < SHOWN_FAULTS and (
        batch := await keeping_alive(
            comparison.transaction, asyncio.to_thread(list, islice(rows, _ROWS_AT_ONCE))
        )
    ):
        records: dict[int, Record] = {row: pairing.record_of(row) for row, _ in batch}
        originals = await comparison.history.values(records.values())
        for row, cells in batch:
            earlier = comparison.history.by_id[records[row].acceptance_id]
            for field, old, new in _changes(upload, earlier, originals.get(records[row]), cells):
                if is_spoilt(
                    old, new, is_amount=field == rules.amount_field, is_identifier=field in identifiers
                ):
                    advice = "Open the file with this column as text, and correct it again"
                    message = f"a spreadsheet has made {quoted(new)} of {quoted(old)}. {advice}"
                    faults.append((row, field, message))
    return faults[:SHOWN_FAULTS]


def is_spoilt(old: str, new: str, *, is_amount: bool, is_identifier: bool) -> bool:
    """Whether `new` is `old` read as a number: rounded or, where the spelling matters, spelt anew."""
    old, new = old.strip(), new.strip()
    if old == new or not (_is_number(old) and _is_number(new)):
        return False
    before, after = Decimal(old), Decimal(new)
    if before == after:
        is_padded = old[0] in "0+" and "." not in old
        has_lost_digits = len(new) < len(old) and (is_identifier or is_padded)
        return not is_amount and (has_lost_digits or "e" in (old + new).lower())
    digits = len(after.normalize().as_tuple().digits)
    if "e" in new.lower():
        return abs(before - after) <= Decimal(10) ** (after.adjusted() - digits + 1)
    is_cut = digits <= _DIGITS_KEPT < len(before.as_tuple().digits)
    return is_cut and abs(before - after) <= Decimal(10) ** (before.adjusted() - _DIGITS_KEPT + 1)


async def unique_fields(upload: Upload, left_out: Sequence[str] = ()) -> list[list[str]]:
    """The fields, or else pairs of fields, that tell all rows apart. An amount or a row number is none."""
    head = await asyncio.to_thread(lambda: dict(islice(upload.file.values(bool), _ROWS_AT_ONCE)))

    def numbers_rows(name: str) -> bool:
        return any(all(cells[name] == str(seq + n) for seq, cells in head.items()) for n in (-1, 0, 1))

    def differs(fields: Sequence[str]) -> bool:
        return len({tuple(cells[name] for name in fields) for cells in head.values()}) == len(head)

    names = [
        name
        for name in upload.file.summary.columns[:_FIELDS_SHOWN]
        if name not in (upload.rules.amount_field, *left_out)
        and all(cells.get(name) for cells in head.values())
        and not numbers_rows(name)
    ]
    likely = [[name] for name in names if differs([name])]
    likely = likely or [[*pair] for pair in combinations(names[:_FIELDS_PAIRED], 2) if differs(pair)]
    return [fields for fields in likely[:_MOST_PROPOSALS] if await upload.file.are_told_apart_by(fields)]


async def beside(
    comparison: Comparison, lacked: Common, doubted: int
) -> tuple[list[ComparedRow], list[list[str]]]:
    """The first records of that acceptance which the file lacks, and the fields that are unique in both.

    `doubted` is the kind of the rows that may be those records.
    """
    upload, earlier, transaction = comparison.upload, lacked.earlier, comparison.transaction
    if earlier.is_purged:
        return [], []
    theirs = {
        own: name for name, own in bases.counterparts(earlier.columns, upload.file.summary.columns).items()
    }
    unfit = [*lacked.apart_from, *(name for name in upload.file.summary.columns if name not in theirs)]

    def is_doubted(row: int) -> bool:
        return comparison.pairing.kinds[row] == doubted

    async def look_at(rows: Rows) -> tuple[list[tuple[int, Cells]], list[list[str]]]:
        known = await asyncio.to_thread(comparison.accounted_for, lacked)
        missing = await asyncio.to_thread(list, islice(rows.values(lambda seq: not known[seq]), ROWS_SHOWN))
        own = [] if upload.rules.id_fields else await unique_fields(upload, unfit)
        return missing, [
            each for each in own if await rows.are_told_apart_by([theirs[name] for name in each])
        ]

    async with store.rows_of(transaction, earlier) as rows:
        missing, proposed = await keeping_alive(transaction, look_at(rows))
    new: list[tuple[int, Cells]] = await keeping_alive(
        transaction, asyncio.to_thread(list, islice(upload.file.values(is_doubted), _ROWS_AT_ONCE))
    )

    def finds(fields: list[str]) -> int:
        """How many of the missing records it finds again. A number that was given out anew finds none."""
        ids = {tuple(cells[name] for name in fields) for _, cells in new}
        return sum(tuple(cells.get(theirs[name]) for name in fields) in ids for _, cells in missing)

    proposed = [each for each in proposed if finds(each) == max(map(finds, proposed))]
    number = earlier.acceptance_no
    return [
        ComparedRow(kind=RowKind.MISSING, values=_shortened(cells), acceptance_no=number, earlier_seq=seq)
        for seq, cells in missing
    ], proposed
