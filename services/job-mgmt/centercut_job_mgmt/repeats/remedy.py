"""Decides whether a refused file may be offered `skip_sent`, which registers the rows that are not taken.

That option sends every row that it does not recognise, and it cannot recognise a row that was changed, or
one of a file that it does not compare. So it is offered only if no row that it would send can be such a row.
"""

from urllib.parse import urlencode

from centercut_job_mgmt.repeats.comparison import NEW, Comparison
from centercut_job_mgmt.repeats.hashing import Basis, Prints
from centercut_job_mgmt.repeats.history import FILES_COMPARED
from centercut_job_mgmt.repeats.matching import repeated
from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.job import SKIPPED
from centercut_shared.contracts.remedies import Action, Need, Remedy
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)


def with_skip_sent(options: UploadOptions) -> UploadOptions:
    return options.model_copy(update={"skip_sent": True, "allow_duplicate": False, "dry_run": False})


def register_the_rest(job_id: str, options: UploadOptions, records: int) -> Remedy:
    query = {
        name: "true" if value is True else value
        for name, value in options.model_dump(mode="json", exclude_defaults=True).items()
    }
    rest = "1 record that was" if records == 1 else f"{records:,} records that were"
    return Remedy(
        action=Action.REGISTER,
        text=f"Register only the {rest} not sent",
        method="POST",
        path=f"/jobs/{job_id}/acceptances?{urlencode(query)}",
        needs=[Need.FILE],
        job_id=job_id,
    )


async def is_safe(
    transaction: Connection,
    job_id: str,
    options: UploadOptions,
    comparison: Comparison,
    basis: Basis,
    prints: Prints,
) -> bool:
    """Whether each row that is not taken is certain to be unpaid, and still wanted."""
    pairing = comparison.pairing
    has_new_rows = NEW in pairing.kinds[1:]
    by_content = basis.id_field is None
    if by_content and (
        comparison.corrects_by_place or (has_new_rows and _may_hide_old_rows(comparison, prints))
    ):
        return False
    # A new row may be in any earlier file. One that failed may have gone again in any later one.
    since = 1 if has_new_rows else min(pairing.superseded)
    window = (FILES_COMPARED, options.processing_date) if by_content else (None, None)
    if await transaction.fetchval(SQL["any_not_compared"], job_id, since, basis.key, *window):
        return False
    for number, (seqs, _) in pairing.superseded.items():
        records = comparison.history.by_number[number].id, seqs, SKIPPED
        if await transaction.fetchval(SQL["any_withdrawn"], *records, timeout=BULK_TIMEOUT_S):
            return False
    return True


def _may_hide_old_rows(comparison: Comparison, prints: Prints) -> bool:
    """Whether a row that looks new may be a changed one that the file now lacks, or a row pasted twice."""
    pairing = comparison.pairing
    if not pairing.common or any(
        each.taken + each.unsent < each.earlier.records for each in pairing.common.values()
    ):
        return True
    equal_rows = (seq for bucket in prints.buckets for seqs in repeated(prints, bucket) for seq in seqs)
    return any(pairing.kinds[seq] == NEW for seq in equal_rows)
