"""/results: counts and exact amounts, for each acceptance over all its rounds and for each date."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import MAX_PREC, Decimal, localcontext
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Any

from asyncpg import Record
from fastapi import APIRouter, Query

from centercut_shared.contracts.base import MAX_INT, JobId, Page
from centercut_shared.contracts.execution import Counts
from centercut_shared.contracts.results import (
    AcceptanceTotals,
    Amounts,
    CurrencyAmounts,
    DateTotals,
    TotalsPage,
)
from centercut_shared.platform.access import Viewer
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.departments import Within
from centercut_shared.platform.parameters import Paging
from centercut_shared.platform.runtime import Db

SQL = load_queries(__file__)
router = APIRouter(prefix="/results", tags=["results"])

OUTCOME_STATES = ("succeeded", "failed", "in_doubt", "held", "accepted", "returned")
TalliesByAcceptance = Mapping[int, Sequence[Record]]


def add_up(total: int, amount: Decimal | None, tallies: Iterable[Record]) -> dict[str, Any]:
    """Adds tallies up to the fields of `Totals`. Whatever has no outcome is pending."""
    by_state = defaultdict[str, list[Record]](list)
    for tally in tallies:
        by_state[tally["state"]].append(tally)
    counts = {state: sum(tally["records"] for tally in by_state[state]) for state in OUTCOME_STATES}
    return {
        "counts": Counts(total=total, pending=total - sum(counts.values()), **counts),
        "amounts": None if amount is None else _amounts(amount, by_state),
        "errors": _by_code(by_state["failed"]),
        "in_doubt_errors": _by_code(by_state["in_doubt"]),
    }


def _amounts(total: Decimal, by_state: dict[str, list[Record]]) -> Amounts:
    with localcontext(prec=MAX_PREC):  # The default rounds to 28 digits.
        zero = total - total  # With the total's decimal places, which every sum then has too.
        sums = {state: sum((tally["amount"] for tally in by_state[state]), zero) for state in OUTCOME_STATES}
        sums |= {"total": total, "pending": total - sum(sums.values())}
    return Amounts(**sums)


def _by_code(tallies: Iterable[Record]) -> dict[str, int]:
    codes = Counter[str]()
    for tally in tallies:
        codes[tally["error_code"]] += tally["records"]
    return {code: count for code, count in codes.most_common() if count}


@router.get("")
async def list_totals(
    _: Viewer,
    reach: Within,
    db: Db,
    page: Paging,
    job_id: JobId | None = None,
    processing_date: date | None = None,
    acceptance_no: Annotated[int | None, Query(ge=0, le=MAX_INT)] = None,
) -> TotalsPage:
    """The totals of each acceptance. A record counts once, in the state that it has in its latest round."""
    async with db.transaction() as transaction:
        filters = (job_id, processing_date, acceptance_no)
        rows = await transaction.fetch(
            SQL["acceptances"], *filters, page.after, page.rows_to_fetch, reach.jobs
        )
        days = {row["processing_date"] for row in rows[: page.limit]}
        dates = await transaction.fetch(SQL["dates"], job_id, days, acceptance_no, reach.jobs)
        found = await transaction.fetch(SQL["tallies"], [each for day in dates for each in day["ids"]])
    tallies = defaultdict[int, list[Record]](list)
    for tally in found:
        tallies[tally["acceptance_id"]].append(tally)
    shown = Page[AcceptanceTotals].of(
        rows, page, lambda row: _acceptance(row, tallies), lambda row: row["id"]
    )
    by_date = [_date(day, [*parts], tallies) for day, parts in groupby(dates, itemgetter("processing_date"))]
    return TotalsPage(items=shown.items, next=shown.next, dates=by_date)


def _acceptance(row: Record, tallies: TalliesByAcceptance) -> AcceptanceTotals:
    return AcceptanceTotals(**row, **add_up(row["total"], row["amount"], tallies[row["id"]]))


def _date(day: date, rows: Sequence[Record], tallies: TalliesByAcceptance) -> DateTotals:
    def of(ids: Iterable[int]) -> Iterator[Record]:
        return (tally for each in ids for tally in tallies[each])

    ids = [each for row in rows for each in row["ids"]]
    cancelled = [add_up(r["cancelled_total"], r["cancelled_amount"], of(r["cancelled_ids"])) for r in rows]
    by_currency = [
        CurrencyAmounts(
            currency=row["currency"], amounts=amounts, cancelled=part["amounts"] and part["amounts"].pending
        )
        for row, part in zip(rows, cancelled, strict=True)
        if (amounts := add_up(row["total"], row["amount"], of(row["ids"]))["amounts"])
    ]
    totals = add_up(sum(row["total"] for row in rows), None, of(ids))
    totals["amounts"] = by_currency[0].amounts if len(by_currency) == 1 else None
    totals["cancelled"] = sum(part["counts"].pending for part in cancelled)
    return DateTotals(processing_date=day, acceptances=len(ids), by_currency=by_currency, **totals)
