"""A statement may list what the job's other files posted. A row that could be theirs proves nothing here."""

from datetime import date, datetime, time, tzinfo

from centercut_job_mgmt.reconciliation.comparison import SEPARATOR, Comparison
from centercut_shared.contracts.problems import Invalid
from centercut_shared.contracts.reconciliation import ReconcileOptions
from centercut_shared.ledger.lookup import column_named
from centercut_shared.platform.database import BULK_TIMEOUT_S, load_queries

SQL = load_queries(__file__)
_GISTS = {
    "gist_of_match": SQL["gist"].format(text=f"split_part(match, chr({ord(SEPARATOR)}), 1)"),
    "gist_of_body": SQL["gist"].format(text="split_part(body, $5, 2)"),
}


async def mark_ambiguous(
    comparison: Comparison, acceptance_id: int, options: ReconcileOptions, zone: tzinfo
) -> list[int]:
    """Returns the numbers of the acceptances for whose sake a finding became `ambiguous`."""
    transaction, fields = comparison.transaction, [match.field for match in comparison.matches]
    period = _moment(options.since, time.min, zone), _moment(options.until, time.max, zone)
    # Such as the file's processing date, given for the day on which it ran.
    if await transaction.fetchval(SQL["ran_at_other_times"], acceptance_id, *period):
        message = (
            "leaves out every day on which this acceptance ran, so the statement has none of its records"
        )
        raise Invalid.field("since" if options.since else "until", message)
    # Books that agree are spared the reading of the job's history.
    if not await transaction.fetchval(SQL["any_rests_on_a_row"], timeout=BULK_TIMEOUT_S):
        return []
    query, numbers = (
        SQL["mark_shared"].format(of_record=comparison.values_named_in("$4"), **_GISTS),
        set[int](),
    )
    for other in await transaction.fetch(SQL["other_rounds"], acceptance_id, fields, *period):
        names = [column_named(field, other["columns"]) for field in fields]
        which = other["id"], other["is_active"], other["is_purged"], names, f'"{names[0]}":'
        if all(names) and await transaction.fetchval(query, *which, timeout=BULK_TIMEOUT_S):
            numbers.add(other["acceptance_no"])
    return sorted(numbers)


def _moment(day: date | None, at: time, zone: tzinfo) -> datetime | None:
    return datetime.combine(day, at, zone) if day else None
