"""Looks at the values of rows: what has changed, what a spreadsheet has spoilt, and what could be an id."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import combinations, islice

from centercut_job_mgmt.parsing.faults import quoted
from centercut_job_mgmt.repeats import bases, spelling, store
from centercut_job_mgmt.repeats.comparison import Comparison, Upload
from centercut_job_mgmt.repeats.hashing import SHOWN_FAULTS
from centercut_job_mgmt.repeats.pairing import CORRECTION, NEW, TAKEN, Common
from centercut_job_mgmt.repeats.rows import Cells
from centercut_job_mgmt.repeats.store import in_thread, keeping_alive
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

    chosen, shown = await in_thread(comparison.transaction, choose), []
    changes = await _changes(comparison, {row: cells for kind, row, cells in chosen if kind != RowKind.NEW})
    for kind, row, cells in chosen:
        one = ComparedRow(kind=kind, seq=row, line=file.line(row), values=_shortened(cells))
        if kind != RowKind.NEW:
            acceptance_id, one.earlier_seq = pairing.record_of(row)
            one.acceptance_no = comparison.history.by_id[acceptance_id].acceptance_no
            one.changes = [
                Change(field=field, old=old[:_CHARACTERS_SHOWN], new=new[:_CHARACTERS_SHOWN])
                for each, field, old, new in changes
                if each == row and (kind == RowKind.CORRECTED or spelling.usual(old) != spelling.usual(new))
            ][:_FIELDS_SHOWN]
        shown.append(one)
    return shown


async def _changes(comparison: Comparison, rows: Mapping[int, Cells]) -> list[tuple[int, str, str, str]]:
    """Each row and field that differs from its record, with the old value and the new.

    Nothing is known of a purged or erased record, and another job's values are not for this one's users.
    """
    upload, by_id, changes = comparison.upload, comparison.history.by_id, []
    records = {row: comparison.pairing.record_of(row) for row in rows}
    originals = await comparison.history.values([r for r in records.values() if upload.owns(by_id[r[0]])])
    for row, record in records.items():
        pairs = bases.counterparts(by_id[record.acceptance_id].columns, upload.file.summary.columns)
        if old := {pairs.get(name, name): value for name, value in originals.get(record, {}).items()}:
            cells = ((field, old.get(field, ""), rows[row].get(field, "")) for field in rows[row] | old)
            changes += [(row, field, before, after) for field, before, after in cells if before != after]
    return changes


def _shortened(cells: Cells) -> Cells:
    return {name: value[:_CHARACTERS_SHOWN] for name, value in islice(cells.items(), _FIELDS_SHOWN)}


async def spoilt_cells(comparison: Comparison) -> list[tuple[int, str, str]]:
    """The first cells of corrections that differ from their originals just as a spreadsheet leaves them."""
    pairing, upload, faults = comparison.pairing, comparison.upload, list[tuple[int, str, str]]()
    rules = upload.rules
    identifiers = {rules.sequence_key, *rules.id_fields, *rules.path_fields, *rules.query_fields}
    rows = islice(upload.file.values(lambda row: pairing.kinds[row] == CORRECTION), pairing.count(CORRECTION))
    advice = "Open the file with this column as text, and correct it again"
    while len(faults) < SHOWN_FAULTS and (
        batch := await store.listed(comparison.transaction, islice(rows, _ROWS_AT_ONCE))
    ):
        faults += [
            (row, field, f"a spreadsheet has made {quoted(new)} of {quoted(old)}. {advice}")
            for row, field, old, new in await _changes(comparison, dict(batch))
            if is_spoilt(old, new, is_amount=field == rules.amount_field, is_identifier=field in identifiers)
        ]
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
    theirs = bases.their_names(earlier, upload.file.summary.columns)
    unfit = [*lacked.apart_from, *(name for name in upload.file.summary.columns if name not in theirs)]
    known = await in_thread(transaction, comparison.accounted_for, lacked)
    own = [] if upload.rules.id_fields else await keeping_alive(transaction, unique_fields(upload, unfit))
    async with store.rows_of(transaction, earlier) as rows:
        missing = await store.listed(transaction, islice(rows.values(lambda n: not known[n]), ROWS_SHOWN))
        proposed = [
            fields
            for fields in own
            if await keeping_alive(transaction, rows.are_told_apart_by([theirs[name] for name in fields]))
        ]
    suspects = upload.file.values(lambda row: comparison.pairing.kinds[row] == doubted)
    new = await store.listed(transaction, islice(suspects, _ROWS_AT_ONCE))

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
