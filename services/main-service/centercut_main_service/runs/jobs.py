"""The run of a center-cut job, which follows its acceptance from round to round, and subsequent jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import partial
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_main_service.runs import transitions
from centercut_main_service.runs.coordinator import Coordinator
from centercut_main_service.runs.transitions import SUCCEEDED, Ending
from centercut_shared.contracts.execution import ACTIVE, ENDED, RESUMABLE, Cause, Status
from centercut_shared.contracts.job import Job, parse_params
from centercut_shared.contracts.problems import Conflict
from centercut_shared.lifecycle import control, locks, runs, starting
from centercut_shared.lifecycle.events import ROUND_ENDED, STARTED
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
RETRY_START_S = 0.5
RETRY_LOCK_S = 0.1


class Act(Enum):
    START = auto()
    STOP = auto()
    CANCEL = auto()


@dataclass(frozen=True)
class Wait:
    reason: str | None = None


async def follow_acceptances(coordinator: Coordinator) -> None:
    for seen in await coordinator.db.fetch(SQL["latest_rounds"], None):
        if _next_move(seen) == Wait(seen["reason"]):
            continue
        async with coordinator.change() as transaction:
            # A round that starts meanwhile is either seen by this run, or finds it ended and gets a run of
            # its own. Without waiting: a large repair holds these for long, and all runs wait for this one.
            if not await locks.lock_at_once(transaction, seen["execution_id"]):
                await transaction.execute(SQL["look_later"], seen["id"], RETRY_LOCK_S)
            elif run := await transaction.fetchrow(SQL["latest_rounds"], seen["id"]):
                await _make_move(transaction, run, coordinator.zone)


def _next_move(run: Record) -> Ending | Act | Wait:
    status = run["status"]
    if run["is_cancelled"]:
        cancelled = Ending("cancelled", run["ending_reason"] or f"Acceptance {run['number']} was cancelled.")
        return Wait() if status in ACTIVE else cancelled
    if status in ENDED and run["next_round_at"] is None:
        return _verdict(run)
    if run["ending"] == "cancelled":
        return Act.CANCEL
    if status in ACTIVE:
        return Act.STOP if run["ending"] and status == Status.RUNNING else Wait()
    if run["ending"]:
        return Ending.as_requested(run)
    if _may_start(run):
        return Act.START if run["is_enabled"] else Ending.failed(f"Job {run['job_id']} is disabled.")
    return Wait(_obstacle(run))


def _verdict(run: Record) -> Ending:
    if missing := run["unpaid"]:
        records = f"{missing} of the {run['records']} records of acceptance {run['number']}"
        return Ending.failed(f"{records} did not succeed, and no automatic round is due.", "errors")
    return SUCCEEDED


def _may_start(run: Record) -> bool:
    if run["first_round"] is None:
        return False
    if run["status"] == Status.REGISTERED:
        return bool(run["registered_automatically"] or run["round_no"] == run["first_round"])
    return bool(run["status"] == Status.STOPPED and run["cause"] == "requested" and run["is_own_stop"])


def _obstacle(run: Record) -> str:
    execution = f"Execution {run['execution_id']}"
    if run["cause"] == Cause.WINDOW_CLOSED:
        return f"{execution} is stopped until its job may send again."
    if run["status"] in RESUMABLE:
        cause = str(run["cause"]).replace("_", " ")
        state = f"is stopped ({cause})" if run["status"] == Status.STOPPED else "ended abnormally"
        return f"{execution} {state}; the run goes on when it is resumed."
    if run["status"] == Status.AWAITING_RESULTS:
        return f"{execution} has sent everything, and awaits the service's results."
    if run["status"] == Status.REGISTERED:
        return f"{execution} (round {run['round_no']}) waits to be started."
    return f"Round {run['round_no'] + 1} is due at {run['next_round_at'].isoformat(timespec='seconds')}."


async def _make_move(transaction: Connection, run: Record, zone: ZoneInfo) -> None:
    match move := _next_move(run):
        case Ending():
            await transitions.finish(transaction, run["id"], move)
        case Wait():
            await transaction.execute(SQL["wait"], run["id"], move.reason, None)
        case Act.START:
            await _start(transaction, run, zone)
        case Act.STOP:
            await control.stop(transaction, run["execution_id"], f"run {run['id']}")
            await transaction.execute(SQL["note_own_stop"], run["id"], run["resumed_at"])
        case Act.CANCEL:
            await _cancel(transaction, run)


async def _cancel(transaction: Connection, run: Record) -> None:
    try:
        await control.cancel(transaction, run["execution_id"], run["ending_by"])
    except Conflict as conflict:
        await transaction.execute(SQL["wait"], run["id"], f"Waiting: {conflict.detail}", RETRY_START_S)


async def _start(transaction: Connection, run: Record, zone: ZoneInfo) -> None:
    start = starting.start if run["status"] == Status.REGISTERED else starting.resume
    if earlier := await transaction.fetchval(SQL["earlier_piece"], run["id"]):
        reason = f"Waiting for the first round of acceptance {earlier}."
        await transaction.execute(SQL["wait"], run["id"], reason, RETRY_START_S)
        return
    outermost = await transaction.fetchrow(SQL["outermost"], run["id"])
    assert outermost is not None
    # A later round has records that had failed, of which the run's starter has said nothing.
    is_own_round = run["round_no"] == run["first_round"]
    manner = starting.Manner(
        reconciled=is_own_round and await runs.is_reconciled(transaction, run["id"]),
        out_of_hours=is_own_round and outermost["out_of_hours"],
        is_due=outermost["origin"] == "schedule",
        traceparent=outermost["traceparent"],
    )
    try:
        await start(transaction, run["execution_id"], f"run {run['id']}", zone, manner)
    except Conflict as conflict:
        await transaction.execute(SQL["wait"], run["id"], f"Waiting: {conflict.detail}", RETRY_START_S)
    else:
        await transaction.execute(SQL["wait"], run["id"], None, None)


@contextmanager
def listening(zone: ZoneInfo) -> Iterator[None]:
    """Begins the runs that an execution's start or end causes, in the same transaction.

    The listeners only insert: their caller has the execution's locks, which come after the lock on runs.
    """
    with STARTED.heard_by(_follow), ROUND_ENDED.heard_by(partial(_begin_subsequent_job, zone)):
        yield


async def _follow(transaction: Connection, execution_id: int, _: Job) -> None:
    """Gives a started acceptance a run, if it has none: to a trigger, a start by any route counts."""
    await transaction.execute(SQL["follow_unless_followed"], execution_id, ENGINE)


async def _begin_subsequent_job(zone: ZoneInfo, transaction: Connection, execution_id: int, job: Job) -> None:
    if job.subsequent is None:
        return
    ended = await transaction.fetchrow(SQL["ended_round"], execution_id)
    assert ended is not None
    if _matches(job.subsequent.when, ended):
        params = parse_params(job.subsequent.params) | _params_of(ended, zone)
        target, day = f"batch:{job.subsequent.batch_job}", ended["processing_date"]
        await transaction.execute(SQL["begin_subsequent"], execution_id, target, params, day, ENGINE)


def _matches(when: str, ended: Record) -> bool:
    is_automatic = ended["round_no"] == 1 or ended["registered_automatically"]
    matches: dict[str, bool] = {
        "always": True,
        "on_completed": ended["status"] == Status.PROCESSING_COMPLETED,
        "on_error": ended["status"] == Status.PROCESSING_ERROR,
        "final": is_automatic and ended["next_round_at"] is None,
    }
    return matches[when]


def _params_of(ended: Record, zone: ZoneInfo) -> dict[str, str]:
    return {
        "ccId": ended["job_id"],
        "pcsnDt": f"{ended['processing_date']:%Y%m%d}",
        "acptNo": str(ended["acceptance_no"]),
        "tnNo": str(ended["round_no"]),
        "pcsnStat": ended["status"],
        "genDate": f"{datetime.now(zone):%Y%m%d%H%M%S}",
    }
