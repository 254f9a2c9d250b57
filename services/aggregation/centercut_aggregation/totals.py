"""/results: counts and exact amounts, for each acceptance over all its rounds and for each date."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Literal

from asyncpg import Record
from fastapi import APIRouter, Query

from centercut_shared.contracts.base import MAX_INT, JobId, Page
from centercut_shared.contracts.results import (
    AcceptanceTotals,
    CurrencyAmounts,
    DateTotals,
    PresentTotals,
    TotalsPage,
)
from centercut_shared.ledger import present
from centercut_shared.platform.access import Viewer
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.departments import Within
from centercut_shared.platform.parameters import Paging
from centercut_shared.platform.runtime import Db

SQL = load_queries(__file__)
router = APIRouter(prefix="/results", tags=["results"])


@router.get("")
async def list_totals(
    _: Viewer,
    reach: Within,
    db: Db,
    page: Paging,
    job_id: JobId | None = None,
    processing_date: date | None = None,
    acceptance_no: Annotated[int | None, Query(ge=0, le=MAX_INT)] = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> TotalsPage:
    """The totals of each acceptance. A record counts once, in its present state."""
    async with db.transaction() as transaction:
        filters = (job_id, processing_date, acceptance_no)
        rows = await transaction.fetch(
            SQL["acceptances"], *filters, page.after, page.rows_to_fetch, reach.jobs, order == "newest"
        )
        days = {row["processing_date"] for row in rows[: page.limit]}
        dates = await transaction.fetch(SQL["dates"], job_id, days, acceptance_no, reach.jobs)
        of_dates = [each for day in dates for each in day["ids"]]
        tallies = await present.tallies(transaction, {*of_dates, *(row["id"] for row in rows)})
        successors = {row["id"]: present.successors(tallies[row["id"]]) for row in rows}
        wanted = set[int]().union(*successors.values())
        numbers = (
            {row[0]: row[1] for row in await transaction.fetch(SQL["numbers"], wanted)} if wanted else {}
        )

    def of_acceptance(row: Record) -> AcceptanceTotals:
        corrected_in = sorted(numbers[each] for each in successors[row["id"]])
        return AcceptanceTotals(**row, corrected_in=corrected_in, **dict(present.add_up(tallies[row["id"]])))

    shown = Page[AcceptanceTotals].of(rows, page, of_acceptance, lambda row: row["id"])
    by_date = [_date(day, [*parts], tallies) for day, parts in groupby(dates, itemgetter("processing_date"))]
    return TotalsPage(items=shown.items, next=shown.next, dates=by_date)


def _date(day: date, currencies: Sequence[Record], tallies: Mapping[int, Sequence[Record]]) -> DateTotals:
    ids = {each for row in currencies for each in row["ids"]}

    def add_up(part: Iterable[int]) -> PresentTotals:
        return present.add_up(present.each_payment_once((row for each in part for row in tallies[each]), ids))

    by_currency = [
        CurrencyAmounts(currency=row["currency"], amounts=amounts, cancelled=amounts.cancelled or None)
        for row in currencies
        if (amounts := add_up(row["ids"]).amounts)
    ]
    totals = add_up(ids)
    if len(by_currency) != 1:
        totals.amounts = totals.open_amount = totals.corrected_amount = None
    cancelled = totals.counts.cancelled
    return DateTotals(
        processing_date=day,
        acceptances=len(ids),
        by_currency=by_currency,
        cancelled=cancelled,
        **dict(totals),
    )
