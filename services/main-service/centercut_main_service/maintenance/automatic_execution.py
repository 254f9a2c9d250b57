"""Starts registered executions by the clock, and stops and resumes them with their window."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from centercut_main_service.executions import control, starting, store, turns
from centercut_shared.contracts.execution import Cause, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Conflict
from centercut_shared.lifecycle import approval
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Database, load_queries

SQL = load_queries(__file__)


async def execute_automatically(db: Database, zone: ZoneInfo, now: datetime | None = None) -> None:
    """`now` defaults to the database's clock, on which all replicas agree."""
    if not (now := now or await db.fetchval(SQL["now_if_any"])):
        return
    unapproved = list(await approval.held_back(db))
    for row in await db.fetch(SQL["candidates"], now.astimezone(zone).date(), unapproved):
        # Another replica was first, an earlier acceptance is unfinished, or the job is a newer release's.
        with suppress(Conflict):
            job = Job.from_stored(row["spec"])
            is_open = not job.window_is_closed(now, zone)
            if row["status"] == Status.RUNNING and row["automatic"] and not is_open:
                async with db.transaction() as transaction:
                    if await turns.lock_soon(transaction, row["id"]):
                        await control.interrupt(
                            transaction, row["id"], Cause.WINDOW_CLOSED, "its window closed"
                        )
            elif row["status"] in (Status.REGISTERED, Status.STOPPED) and is_open and job.enabled:
                await _run(db, row["id"])


async def _run(db: Database, execution_id: int) -> None:
    async with db.transaction() as transaction:
        if not await turns.lock_soon(transaction, execution_id):
            return
        execution = await store.read(transaction, execution_id)
        run = starting.resume if execution["cause"] == Cause.WINDOW_CLOSED else starting.start
        await run(transaction, execution_id, ENGINE, starting.Manner(automatic=True))
