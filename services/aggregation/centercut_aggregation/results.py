"""/results/{execution_id}: the figures of one round, its progress over time, and its errors by code."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import MAX_PREC, Decimal, localcontext
from itertools import pairwise
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from asyncpg import Record
from fastapi import APIRouter, Query
from pydantic import Field

from centercut_aggregation.record_reader import WALK_INDEXES
from centercut_shared.contracts.base import MAX_INT
from centercut_shared.contracts.calendar import Calendar, stored_calendar
from centercut_shared.contracts.deadline import Deadline, DueTimes
from centercut_shared.contracts.execution import ACTIVE, ENDED, Counts, Status
from centercut_shared.contracts.pace import Pace
from centercut_shared.contracts.problems import NotFound
from centercut_shared.contracts.results import (
    Amounts,
    Breakdown,
    Group,
    Latency,
    NodeFigures,
    Point,
    Result,
    Throughput,
)
from centercut_shared.ledger.present import by_code
from centercut_shared.platform.access import Operator, Viewer
from centercut_shared.platform.database import Connection, Database, load_queries
from centercut_shared.platform.departments import BY_PATH
from centercut_shared.platform.parameters import RowId
from centercut_shared.platform.runtime import CurrentRuntime, Db

SQL = load_queries(__file__)
router = APIRouter(prefix="/results", tags=["results"], dependencies=[BY_PATH])

MAX_NAMED_RECORDS = 1000
Seqs = Annotated[list[Annotated[int, Field(ge=1, le=MAX_INT)]], Query(max_length=MAX_NAMED_RECORDS)]
MAX_POINTS = 120
_OUTCOME_STATES = ("succeeded", "failed", "in_doubt", "held", "accepted", "returned")
# The calendar has an end.
MAX_FORECAST_S = 1e9


@router.get("/{execution_id}")
async def get_result(_: Viewer, runtime: CurrentRuntime, execution_id: RowId) -> Result:
    async with runtime.db.transaction() as transaction:
        return await read_result(transaction, execution_id, runtime.settings.time_zone)


async def read_result(transaction: Connection, execution_id: int, zone: ZoneInfo) -> Result:
    execution = await _find(transaction, execution_id)
    tallies = await transaction.fetch(SQL["tallies"], execution_id)
    totals = _add_up(execution["total"], execution["amount"], tallies)
    eta_s = _eta_s(execution, totals["counts"])
    return Result(
        execution_id=execution_id,
        **{name: execution[name] for name in ("job_id", "processing_date", "acceptance_no", "round_no")},
        status=execution["status"],
        **totals,
        nodes=_nodes(execution["threads"], tallies),
        per_second=round(_per_second(execution, totals["counts"]), 3),
        eta_s=eta_s,
        forecast=execution["now"] + timedelta(seconds=min(eta_s, MAX_FORECAST_S)) if eta_s else None,
        deadline=due_at(execution, zone),
        latency_ms=_latency(tallies),
        pace=execution["pace"] or {},
    )


@router.get("/{execution_id}/throughput")
async def get_throughput(_: Viewer, db: Db, execution_id: RowId) -> Throughput:
    """Progress at up to 120 evenly spaced moments, for a plot."""
    async with db.transaction() as transaction:
        await _find(transaction, execution_id)
        moments = await transaction.fetch(SQL["throughput"], execution_id, MAX_POINTS)
    rates = [0.0, *(_rate_between(*pair) for pair in pairwise(moments))]
    points = zip(moments, rates, strict=False)
    return Throughput(
        points=[
            Point(at=at, done=round(done), per_second=rate, limited_by=limit)
            for (at, done, limit), rate in points
        ]
    )


async def _find(transaction: Connection, execution_id: int) -> Record:
    await transaction.execute(WALK_INDEXES)
    if execution := await transaction.fetchrow(SQL["execution"], execution_id):
        return execution
    raise NotFound(f"There is no execution {execution_id}.")


def _add_up(total: int, amount: Decimal | None, tallies: Sequence[Record]) -> dict[str, Any]:
    """A round's `Totals`. Whatever has no outcome is pending."""
    by_state = {state: [tally for tally in tallies if tally["state"] == state] for state in _OUTCOME_STATES}
    counts = {state: sum(tally["records"] for tally in part) for state, part in by_state.items()}
    amounts = None
    if amount is not None:
        with localcontext(prec=MAX_PREC):  # The default rounds to 28 digits.
            zero = amount - amount  # With the total's decimal places, which every sum then has too.
            sums = {state: sum((tally["amount"] for tally in part), zero) for state, part in by_state.items()}
            amounts = Amounts(total=amount, pending=amount - sum(sums.values()), **sums)
    return {
        "counts": Counts(total=total, pending=total - sum(counts.values()), **counts),
        "amounts": amounts,
        "errors": by_code(tallies, "failed"),
        "in_doubt_errors": by_code(tallies, "in_doubt"),
        "returned_errors": by_code(tallies, "returned"),
    }


def _rate_between(earlier: Record, later: Record) -> float:
    """Records a second. Never below zero, though the count falls when records are set back to pending."""
    seconds: float = (later["at"] - earlier["at"]).total_seconds()
    return round(max(0.0, float(later["done"] - earlier["done"]) / seconds), 3)


def _per_second(execution: Record, counts: Counts) -> float:
    """The rate of the moment while it runs, and otherwise the average over the time that it ran."""
    if execution["status"] in ACTIVE:
        return max(0.0, float(execution["live_rate"] or 0))
    running_s = float((execution["elapsed_s"] or 0) - execution["paused_s"])
    return (counts.total - counts.pending) / running_s if running_s > 0 else 0.0


def _eta_s(execution: Record, counts: Counts) -> float | None:
    if execution["status"] in ENDED:
        return 0
    # With calls of a minute each, the last ten seconds often have nothing to go by.
    rate: float = execution["live_rate"] or execution["resumed_rate"] or 0
    pace, now = Pace.model_validate(execution["pace"] or {}), execution["now"]
    if pace.waits_since and pace.waits_until:
        # After the wait, it goes on at the rate that it had before.
        began = execution["resumed_at"] or execution["started_at"]
        done = (execution["resumed_rate"] or 0) * (now - began).total_seconds()
        sending_s = counts.pending * (pace.waits_since - began).total_seconds() / done if done > 0 else 0
        return round(max(0, (pace.waits_until - now).total_seconds()) + max(0, sending_s), 1)
    return round(counts.pending / rate, 1) if execution["status"] == Status.RUNNING and rate > 0 else None


def _nodes(threads: Mapping[str, int], tallies: Sequence[Record]) -> dict[str, NodeFigures]:
    """Every node that has threads now, or has sent a record of this round."""
    sent = defaultdict[str, Counter[str]](Counter)
    for tally in tallies:
        if tally["node"] and tally["records"] and tally["state"] not in ("held", "waiting"):
            sent[tally["node"]][tally["state"]] += tally["records"]
    names = sorted({*threads, *sent})
    return {name: NodeFigures(threads=threads.get(name, 0), **sent[name]) for name in names}


def _latency(tallies: Sequence[Record]) -> Latency:
    calls = sum(tally["calls"] for tally in tallies)
    if not calls:
        return Latency(mean=None, max=None)
    mean_us = sum(tally["call_us"] for tally in tallies) / calls
    return Latency(mean=round(mean_us / 1000, 3), max=max(t["longest_call_us"] for t in tallies) / 1000)


def due_at(row: Record, zone: ZoneInfo) -> datetime | None:
    """The moment by which an acceptance is due, if its job has a deadline.

    `row` has the job's `deadline`, `deadline_set_at` and `calendar`, and the file's `processing_date` and
    `came_at`.
    """
    if row["deadline"] is None:
        return None
    times = due_times(row, zone)
    of_file = times.for_file(row["processing_date"], row["came_at"])
    first = times.first_from(row["deadline_set_at"])
    return of_file and first and max(of_file, first)


def due_times(row: Record, zone: ZoneInfo) -> DueTimes:
    calendar = Calendar.from_stored(row["calendar"]) if row["calendar"] else stored_calendar(None)
    return DueTimes(Deadline.from_stored(row["deadline"]), calendar, zone)


@router.get("/{execution_id}/errors")
async def get_errors(_: Viewer, db: Db, execution_id: RowId) -> Breakdown:
    """A round's failed, in-doubt and held records by code, the commonest first."""
    return await _breakdown(db, "errors_of_round", execution_id)


@router.get("/{execution_id}/records/errors")
async def get_errors_of_records(_: Operator, db: Db, execution_id: RowId, seq: Seqs) -> Breakdown:
    """The same for the named records. It is for operators, since it tells the amount of any one."""
    return await _breakdown(db, "errors_of_records", execution_id, seq)


async def _breakdown(db: Database, query: str, execution_id: int, *seqs: Sequence[int]) -> Breakdown:
    async with db.transaction() as transaction:
        has_amounts = await transaction.fetchval(SQL["has_amounts"], execution_id)
        if has_amounts is None:
            raise NotFound(f"There is no execution {execution_id}.")
        rows = await transaction.fetch(SQL[query], execution_id, *seqs)
    return Breakdown(items=[Group(**row, amount=row["sum"] if has_amounts else None) for row in rows])
