"""What goes on with no person: automatic starts, windows and rounds, and resumes after late answers.

Each task is one pass, which any replica may make, also beside another.
"""

import asyncio
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from centercut_main_service.executions import rounds
from centercut_shared.contracts.execution import Cause, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Conflict
from centercut_shared.lifecycle import approval, control, locks, moves, starting
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Database, load_queries

SQL = load_queries(__file__)


async def execute_automatically(db: Database, zone: ZoneInfo, now: datetime | None = None) -> None:
    """Starts, stops and resumes the automatic jobs' executions. `now` defaults to the database's clock."""
    if not (now := now or await db.fetchval(SQL["now_if_any"])):
        return
    unapproved = list(await approval.unapproved(db))
    for row in await db.fetch(SQL["candidates"], now.astimezone(zone).date(), unapproved):
        # Another replica was first, an earlier acceptance is unfinished, or the job is a newer release's.
        with suppress(Conflict):
            job = Job.from_stored(row["spec"])
            is_open = not job.window_is_closed(now, zone)
            if row["status"] == Status.RUNNING and row["automatic"] and not is_open:
                async with db.transaction() as transaction:
                    if await locks.lock_soon(transaction, row["id"]):
                        await control.interrupt(transaction, row["id"], starting.WINDOW_CLOSED)
            elif row["status"] in (Status.REGISTERED, Status.STOPPED) and is_open and job.enabled:
                await _run(db, row["id"])


async def _run(db: Database, execution_id: int) -> None:
    async with db.transaction() as transaction:
        if not await locks.lock_soon(transaction, execution_id):
            return
        execution = await moves.read(transaction, execution_id)
        run = starting.resume if execution["cause"] == Cause.WINDOW_CLOSED else starting.start
        await run(transaction, execution_id, ENGINE, starting.Manner(automatic=True))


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
