"""What a driver does to its execution while no lane is at work: prepare it, rewind it, end it."""

from functools import partial
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_main_service import stored_replies
from centercut_main_service.driver import shares, sizes
from centercut_main_service.driver.lane_queue import NotTheOwner
from centercut_shared.contracts.calendar import stored_calendar
from centercut_shared.contracts.execution import ENDED, Cause, Reason, ReasonCode, Status
from centercut_shared.contracts.pace import Pace
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.problems import Conflict
from centercut_shared.ledger import dead_ends, doubts, lanes, rounds, set_aside
from centercut_shared.lifecycle import events, moves
from centercut_shared.lifecycle.hours import Hours
from centercut_shared.platform.database import Connection, Database, load_queries

SQL = load_queries(__file__)
_CAUSES_WITH_ADVICE = (Cause.IN_DOUBT, Cause.SERVICE_UNAVAILABLE, Cause.MISCONFIGURED, Cause.ERROR)


async def lock_own(transaction: Connection, execution_id: int, owner_id: int) -> Record:
    execution = await moves.read_locked(transaction, execution_id)
    if execution["owner_id"] != owner_id:
        raise NotTheOwner
    return execution


async def _make_lanes_once(transaction: Connection, execution_id: int, plan: Plan) -> None:
    size = plan.batch_size
    joins = (
        partial(sizes.joins_for_batches, size=size)
        if size > 1
        else partial(sizes.joins, threads=plan.job.threads)
    )
    await lanes.make_once(transaction, execution_id, by_key=plan.by_key, joins=joins, joins_by_keys=size > 1)


async def prepare(db: Database, execution_id: int, owner_id: int) -> bool:
    """After a start, make its lanes. After a resume, go back for what was resolved or is still in doubt.

    Says False if an earlier driver has done so.
    """
    after = 0
    while True:
        async with db.transaction() as transaction:
            execution = await lock_own(transaction, execution_id, owner_id)
            if execution["prepared"]:
                return False
            plan = Plan.from_stored(execution["plan"])
            await _make_lanes_once(transaction, execution_id, plan)
            if execution["starts"] > 1:
                are_due = plan.can_settle_doubt
                if after := await doubts.set_rechecks(transaction, execution_id, after, are_due=are_due):
                    continue  # A commit for each batch lets a stop or a cancel in.
                await lanes.rewind(transaction, execution_id, by_key=plan.by_key)
            await transaction.execute(SQL["set_prepared"], execution_id)
            await record_progress(transaction, execution_id)
            return True


async def judge_again(db: Database, execution_id: int, owner_id: int) -> None:
    """After a resume, settles the doubts whose stored replies the present definitions understand."""
    after = 0
    while True:
        async with db.transaction() as transaction:
            execution = await lock_own(transaction, execution_id, owner_id)
            if execution["prepared"] or not execution["in_doubt"]:
                return
            plan = Plan.from_stored(execution["plan"])
            if not (after := await stored_replies.judge_again(transaction, execution, plan, after)):
                return


async def conclude(db: Database, execution_id: int, owner_id: int, zone: ZoneInfo) -> bool:
    """End the execution; or say False, if there is more to do and the lanes must be read again."""
    async with db.transaction() as transaction:
        execution = await lock_own(transaction, execution_id, owner_id)
        plan = Plan.from_stored(execution["plan"])
        if await lanes.any_owned(transaction, execution_id):
            return False
        if execution["cancelled_at"] and not await _has_all_outcomes(transaction, execution_id):
            return False
        is_running = execution["status"] == Status.RUNNING
        is_unfinished = execution["pending"] or execution["in_doubt"]
        if is_running and is_unfinished and await lanes.rewind(transaction, execution_id, by_key=plan.by_key):
            return False
        if is_running and execution["pending"] and not execution["in_doubt"]:
            raise RuntimeError(f"{execution['pending']} records are pending, but in no lane")
        if execution["cause"] == Cause.MISCONFIGURED and execution["reason_code"] == ReasonCode.WRONG_ADDRESS:
            await dead_ends.take_back(transaction, execution_id)
            execution = await moves.read(transaction, execution_id)
        await shares.give_back(transaction, execution_id)
        status, cause, reason = _ending(execution)
        if execution["accepted"] and (follow_up := plan.service.follow_up):
            await transaction.execute(SQL["follow_up"], execution_id, plan.job_id, follow_up.within_s)
            status = Status.AWAITING_RESULTS if status in ENDED else status
        if reason and cause in _CAUSES_WITH_ADVICE and execution["in_doubt"]:
            reason = await _with_advice(transaction, execution, plan, reason)
        await moves.move(transaction, execution, status, cause, reason)
        await record_progress(transaction, execution_id)
        if status in ENDED:
            await _after_the_end(transaction, execution_id, status, plan, zone)
        return True


async def end_waiting(transaction: Connection, execution: Record, zone: ZoneInfo) -> None:
    """Ends a locked round that has awaited results, and has no more to wait for."""
    status, _, _ = _ending(execution)
    await moves.move(transaction, execution, status)
    await _after_the_end(transaction, execution["id"], status, Plan.from_stored(execution["plan"]), zone)


async def _after_the_end(
    transaction: Connection, execution_id: int, status: Status, plan: Plan, zone: ZoneInfo
) -> None:
    if status == Status.PROCESSING_ERROR:
        await _schedule_round(transaction, execution_id, plan, zone)
    await events.ROUND_ENDED.announce(transaction, execution_id, plan.job)


async def record_progress(transaction: Connection, execution_id: int, pace: Pace | None = None) -> Record:
    """Folds the tallies, and returns the counts."""
    folded_below = await rounds.fold_tallies(transaction, execution_id)
    counts = await transaction.fetchrow(
        SQL["sample_progress"], execution_id, folded_below, pace and pace.model_dump(mode="json")
    )
    assert counts is not None
    return counts


async def _has_all_outcomes(transaction: Connection, execution_id: int) -> bool:
    """Stores what was set aside, if it can. What is pending after a cancel may be sent in another file."""
    try:
        await set_aside.restore(transaction, execution_id)
    except Conflict:
        return False
    return True


async def _with_advice(transaction: Connection, execution: Record, plan: Plan, reason: Reason) -> Reason:
    """Adds the reply rule that would have spared the doubts, where there is one."""
    if await transaction.fetchval(SQL["has_doubts_with"], execution["id"], "HTTP_503"):
        advice = "If no gateway says 503 after the service has acted, add to the online service's replies"
        reason = Reason(reason.code, f"{reason.text}. {advice}: {{status: 503, is: busy}}")
    return await stored_replies.explained(transaction, execution, plan, reason)


async def _schedule_round(transaction: Connection, execution_id: int, plan: Plan, zone: ZoneInfo) -> None:
    if (
        plan.job.error_handling == "automatic"
        and plan.has_next_round
        and await rounds.to_reprocess(transaction, execution_id, plan.job, limit=1)
    ):
        ((now, first_ended_at, calendar),) = await transaction.fetch(SQL["round_times"], execution_id)
        due = Hours(plan.job, stored_calendar(calendar), zone).next_round_at(first_ended_at, now)
        await transaction.execute(SQL["schedule_round"], execution_id, due)


def _ending(execution: Record) -> tuple[Status, Cause | None, Reason | None]:
    """The status in which an execution ends when no call is in flight."""
    if execution["cancelled_at"]:
        return Status.CANCELLED, None, None
    if not execution["pending"] and not execution["in_doubt"]:
        has_errors = execution["failed"] or execution["returned"]
        return Status.PROCESSING_ERROR if has_errors else Status.PROCESSING_COMPLETED, None, None
    if execution["status"] == Status.RUNNING:
        reason = Reason(ReasonCode.IN_DOUBT, f"{execution['in_doubt']} in doubt; resolve, then resume")
        return Status.STOPPED, Cause.IN_DOUBT, reason
    if execution["cause"] is None:
        return Status.ABNORMAL_TERMINATION, None, moves.reason_of(execution)
    return Status.STOPPED, execution["cause"], moves.reason_of(execution)
