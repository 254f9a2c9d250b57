"""Totals by present state: each record once, over all its rounds and corrections.

The states themselves are worked out in migrations/schema/86_present_state.sql.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from decimal import MAX_PREC, Decimal, localcontext

from asyncpg import Record

from centercut_shared.contracts.results import (
    OPEN_STATES,
    PRESENT_STATES,
    PresentAmounts,
    PresentCounts,
    PresentTotals,
)
from centercut_shared.platform.database import Queryable, load_queries

SQL = load_queries(__file__)
_SETTLED = ("succeeded", "skipped", "cancelled")


async def totals(db: Queryable, acceptance_ids: Collection[int]) -> dict[int, PresentTotals]:
    """Each acceptance's totals. The cost does not grow with its records."""
    return {each: add_up(rows) for each, rows in (await tallies(db, acceptance_ids)).items()}


async def tallies(db: Queryable, acceptance_ids: Collection[int]) -> dict[int, list[Record]]:
    """Each acceptance's rows of `present_tallies`, read at one moment."""
    found = defaultdict[int, list[Record]](list)
    for row in await db.fetch(SQL["tallies"], list(acceptance_ids)):
        found[row["acceptance_id"]].append(row)
    return found


def each_payment_once(rows: Iterable[Record], acceptance_ids: Collection[int]) -> list[Record]:
    """Leaves out the records that are counted again, as their corrections, among these acceptances."""
    return [
        row
        for row in rows
        if row["part"] != "present"
        or not (row["successor_id"] in acceptance_ids or row["present_id"] in acceptance_ids)
    ]


def add_up(rows: Collection[Record]) -> PresentTotals:
    """The totals of tallies in one currency. A row of an acceptance with no amounts adds none."""
    counts = {state: sum(row["records"] for row in rows if row["state"] == state) for state in PRESENT_STATES}
    open_rows = [row for row in rows if row["part"] != "present" and row["state"] in OPEN_STATES]
    corrected = [row for row in rows if row["part"] == "corrected"]
    # The records of a cancelled correction have a part `present` too, but nothing has corrected them.
    links = {_link(row) for row in corrected}
    corrections = [row for row in rows if row["part"] == "present" and _link(row) in links]
    added = PresentTotals(
        counts=PresentCounts(total=sum(counts.values()), **counts),
        amounts=None,
        errors=by_code(rows, "failed"),
        in_doubt_errors=by_code(rows, "in_doubt"),
        returned_errors=by_code(rows, "returned"),
        open_failures=sum(row["records"] for row in open_rows),
        corrected=-sum(row["records"] for row in corrected),
        open_corrections=sum(row["records"] for row in corrections if row["state"] not in _SETTLED),
    )
    if zeros := [row["zero"] for row in rows if row["zero"] is not None]:
        with localcontext(prec=MAX_PREC):  # The default rounds to 28 digits.
            zero = sum(zeros)  # With the files' decimal places, which every sum then has too.

            def worth(part: Iterable[Record]) -> Decimal:
                return sum((row["amount"] for row in part if row["zero"] is not None), Decimal(zero))

            amounts = {state: worth(row for row in rows if row["state"] == state) for state in PRESENT_STATES}
            # What corrections show, less what their originals were.
            shown = {_link(row) for row in rows if row["part"] == "present"}
            adjusted = worth(row for row in rows if _link(row) in shown)
            added.amounts = PresentAmounts(total=worth(rows) - adjusted, adjusted=adjusted, **amounts)
            added.open_amount, added.corrected_amount = worth(open_rows), zero - worth(corrected)
    return added


def successors(rows: Iterable[Record]) -> set[int]:
    """The ids of the acceptances that have corrected some of these records."""
    return {row["successor_id"] for row in rows if row["part"] == "corrected"}


def _link(row: Record) -> tuple[int, ...]:
    return row["acceptance_id"], row["successor_id"], row["present_id"]


def by_code(rows: Iterable[Record], state: str) -> dict[str, int]:
    """The records in that state by error code, the commonest first."""
    codes = Counter[str]()
    for row in rows:
        if row["state"] == state:
            codes[row["error_code"]] += row["records"]
    return {code: count for code, count in codes.most_common() if count > 0}
