"""What goes on with no person: starts and stops by the clock, rounds, and resumes after late answers.

Each task is one pass, which any replica may make, also beside another.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_main_service.executions import rounds
from centercut_shared.contracts.calendar import stored_calendar
from centercut_shared.contracts.execution import Cause, Reason, ReasonCode, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Conflict
from centercut_shared.lifecycle import approval, control, locks, moves, starting
from centercut_shared.lifecycle.hours import Hours
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Database, load_queries

SQL = load_queries(__file__)
_NEVER = datetime.max.replace(tzinfo=UTC)


async def follow_the_clock(db: Database, zone: ZoneInfo) -> None:
    """Starts what is due to start by itself, stops what may no longer send, and resumes it when it may."""
    if not (now := await db.fetchval(SQL["now_if_any"])):
        return
    unapproved = list(await approval.unapproved(db))
    for row in await db.fetch(SQL["candidates"], now.astimezone(zone).date(), unapproved):
        # Another replica was first, an earlier acceptance is unfinished, or the job is a newer release's.
        with suppress(Conflict):
            job = Job.from_stored(row["spec"])
            hours = Hours(job, stored_calendar(row["calendar"]), zone, row["automatic"], row["not_before"])
            if row["status"] == Status.RUNNING:
                await _stop_if_closed(db, row, hours, now)
            elif row["status"] != Status.STOPPING and job.enabled and not hours.closure(now):
                await _set_going(db, row, zone)


async def _stop_if_closed(db: Database, running: Record, hours: Hours, now: datetime) -> None:
    """Also stops one whose hours now end earlier than its nodes know. It goes on under a new plan."""
    if running["out_of_hours"]:
        return
    if closure := hours.closure(now):
        reason = closure.reason
    elif (closes_at := hours.closes_at(now)) and closes_at < (running["send_until"] or _NEVER):
        reason = Reason(ReasonCode.OUT_OF_HOURS, "its hours have changed")
    else:
        return
    async with db.transaction() as transaction:
        is_locked = await locks.lock_soon(transaction, running["id"])
        if is_locked and (await moves.read(transaction, running["id"]))["starts"] == running["starts"]:
            await control.interrupt(transaction, running["id"], reason)


async def _set_going(db: Database, waiting: Record, zone: ZoneInfo) -> None:
    async with db.transaction() as transaction:
        if not await locks.lock_soon(transaction, waiting["id"]):
            return
        if (await moves.read(transaction, waiting["id"]))["cause"] == Cause.WINDOW_CLOSED:
            await starting.resume_as_it_was(transaction, waiting["id"], ENGINE, zone)
        else:
            manner = starting.Manner(automatic=waiting["automatic"])
            await starting.start(transaction, waiting["id"], ENGINE, zone, manner)


_DUE = """
SELECT id, failed, held, in_doubt FROM execution_views WHERE next_round_at <= now() ORDER BY next_round_at
"""


async def create_due_rounds(db: Database, large_is_due: asyncio.Event) -> None:
    """Makes the automatic rounds that are due.

    It leaves the large ones to loops of their own, so that no small one waits behind them.
    """
    for execution in await db.fetch(_DUE):
        if rounds.is_large(execution):
            large_is_due.set()
        else:
            await _create_round(db, execution["id"])


async def create_large_rounds(db: Database) -> None:
    for execution in filter(rounds.is_large, await db.fetch(_DUE)):
        await _create_round(db, execution["id"])


async def _create_round(db: Database, execution_id: int) -> None:
    async with rounds.repairing(db, execution_id) as transaction:
        if await locks.lock_soon(transaction, execution_id):
            await rounds.reregister_automatically(transaction, execution_id)


async def resume_settled(db: Database, zone: ZoneInfo) -> None:
    """Resumes an execution that stopped for its doubts, once a node that came back has settled them all."""
    for (execution_id,) in await db.fetch(SQL["settled"], None):
        # Its job is disabled, say, or runs another acceptance.
        with suppress(Conflict):
            async with db.transaction() as transaction:
                is_locked = await locks.lock_soon(transaction, execution_id)
                if is_locked and await transaction.fetch(SQL["settled"], execution_id):
                    await starting.resume_as_it_was(transaction, execution_id, ENGINE, zone)
