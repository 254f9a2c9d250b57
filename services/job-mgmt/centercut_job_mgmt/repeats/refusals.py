"""Why a file is refused as a repeat, in the words that its sender reads."""

from asyncpg import Record

from centercut_job_mgmt.repeats.comparison import Comparison
from centercut_job_mgmt.repeats.pairing import TAKEN, Common
from centercut_shared.contracts.acceptance import Overlap
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.formats.spreadsheet import ORIGIN_COLUMN

_SHOWN_ACCEPTANCES = 10


def overlaps(comparison: Comparison, records: int, *, by_content: bool) -> list[Overlap]:
    with_taken = [common for common in comparison.repeated() if common.taken]
    return [_overlap(common, records, by_content) for common in with_taken[:_SHOWN_ACCEPTANCES]]


def repeated_records(
    comparison: Comparison, found: list[Overlap], id_field: str | None, first: str
) -> Conflict:
    """Refuses a file that has taken records. `first` is the place of the file's first taken record."""
    kinds = comparison.pairing.kinds
    taken, records = kinds.count(TAKEN), len(kinds) - 1
    what = f"have the id ({id_field}) of one that is" if id_field else "are"
    lines = [
        f"{taken:,} of these {records:,} records {what} already sent, in doubt or "
        f"still to be sent (the first is on {first}).",
        *map(_in_words, found),
    ]
    if id_field:
        lines.append("A record that is meant to go again needs a new id.")
    elif any(overlap.changed for overlap in found):
        lines.append(
            "A changed row may be one that was sent in its earlier form. Correct failed records in their "
            "export, and put new records into a file of their own."
        )
    errors = [{"field": "body", "message": _in_words(each), **each.model_dump(mode="json")} for each in found]
    return Conflict(ProblemCode.REPEATED_FILE, "\n".join(lines), errors)


def exact_copy(first: Record) -> Conflict:
    message = (
        f"These records are already registered, as acceptance {first['acceptance_no']} of "
        f"{first['processing_date']}."
    )
    named = {**first, "processing_date": first["processing_date"].isoformat()}
    return Conflict(ProblemCode.REPEATED_FILE, message, [{"field": "body", "message": message, **named}])


def nameless_export() -> Conflict:
    return Conflict(
        ProblemCode.UNNAMED_CORRECTIONS,
        f"This file is an export, but no row has a {ORIGIN_COLUMN} to say which record it corrects. Export "
        "the records again, and correct that file. If it corrects nothing, remove the centercut_ columns.",
    )


def _overlap(common: Common, records: int, by_content: bool) -> Overlap:
    earlier, equal = common.earlier, min(records, common.taken + common.unsent)
    is_copy = by_content and common.is_copy(records)
    changed = max(0, min(records, earlier.records) - equal) if is_copy else 0
    return Overlap(
        acceptance_no=earlier.acceptance_no,
        processing_date=earlier.processing_date,
        execution_id=earlier.execution_id,
        shared=common.taken,
        unsent=equal - common.taken,
        changed=changed,
        new=records - equal - changed,
    )


def _in_words(overlap: Overlap) -> str:
    unsent = f", {overlap.unsent:,} failed or given up there" if overlap.unsent else ""
    return (
        f"Beside acceptance {overlap.acceptance_no} of {overlap.processing_date}: {overlap.shared:,} shared"
        f"{unsent}, {overlap.changed:,} changed, {overlap.new:,} new."
    )
