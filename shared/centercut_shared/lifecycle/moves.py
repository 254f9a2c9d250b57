"""The moves between an execution's statuses, and the one function that makes them."""

import logging
from collections.abc import Collection
from contextlib import suppress

import asyncpg
from asyncpg import Record

from centercut_shared.contracts.execution import Cause, Reason, ReasonCode, Status
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.ledger import corrections
from centercut_shared.lifecycle import locks
from centercut_shared.platform.database import (
    BULK_TIMEOUT_S,
    UNREACHABLE,
    Connection,
    Database,
    Queryable,
    load_queries,
)

log = logging.getLogger(__name__)
SQL = load_queries(__file__)

TRANSITIONS: dict[tuple[Status, Status], str] = {
    (Status.REGISTERED, Status.RUNNING): "started",
    (Status.REGISTERED, Status.CANCELLED): "cancelled before it started",
    (Status.RUNNING, Status.STOPPING): "asked to stop; calls in flight may finish",
    (Status.RUNNING, Status.STOPPED): "only doubts, and the records behind them, are left",
    (Status.RUNNING, Status.AWAITING_RESULTS): "all is sent, and the service has yet to give some results",
    (Status.RUNNING, Status.PROCESSING_COMPLETED): "every record succeeded",
    (Status.RUNNING, Status.PROCESSING_ERROR): "every fate is known, and some failed",
    (Status.STOPPING, Status.STOPPING): "the stop has a new reason",
    (Status.STOPPING, Status.STOPPED): "the last call came back",
    (Status.STOPPING, Status.AWAITING_RESULTS): "the calls in flight were the last ones",
    (Status.STOPPING, Status.PROCESSING_COMPLETED): "the calls in flight were the last ones",
    (Status.STOPPING, Status.PROCESSING_ERROR): "the calls in flight were the last ones",
    (Status.STOPPING, Status.ABNORMAL_TERMINATION): "the engine could not go on",
    (Status.STOPPING, Status.CANCELLED): "cancelled, and the last call came back",
    (Status.STOPPED, Status.STOPPED): "it stays stopped, for a new reason",
    (Status.STOPPED, Status.RUNNING): "resumed",
    (Status.STOPPED, Status.CANCELLED): "given up",
    (Status.AWAITING_RESULTS, Status.PROCESSING_COMPLETED): "the last result came, and all succeeded",
    (Status.AWAITING_RESULTS, Status.PROCESSING_ERROR): "the last result came, and some failed",
    (Status.AWAITING_RESULTS, Status.CANCELLED): "nobody is to wait for its results any more",
    (Status.ABNORMAL_TERMINATION, Status.RUNNING): "resumed",
    (Status.ABNORMAL_TERMINATION, Status.CANCELLED): "given up",
    (Status.PROCESSING_ERROR, Status.CANCELLED): "its held records and later rounds are given up",
}


async def read(db: Queryable, execution_id: int) -> Record:
    """The execution's row, with its acceptance's number and date and its own counts."""
    row = await db.fetchrow(SQL["read"], execution_id)
    if row is None:
        raise NotFound(f"There is no execution {execution_id}.")
    return row


async def read_locked(transaction: Connection, execution_id: int, *, with_job: bool = False) -> Record:
    await locks.lock_execution(transaction, execution_id, with_job=with_job)
    return await read(transaction, execution_id)


async def move(
    transaction: Connection,
    execution: Record,
    status: Status,
    cause: Cause | None = None,
    reason: Reason | None = None,
) -> None:
    """Gives a locked execution its next status, if the table allows it."""
    why = TRANSITIONS.get((Status(execution["status"]), status))
    if why is None:
        detail = f"Execution {execution['id']} is {execution['status']}, and cannot become {status}."
        raise Conflict(ProblemCode.WRONG_STATUS, detail)
    code, text = reason or (None, None)
    # A cancel gives each of its corrections back to the original, and there may be millions.
    timeout_s = BULK_TIMEOUT_S if status == Status.CANCELLED else None
    await transaction.execute(SQL["move"], execution["id"], status, cause, code, text, timeout=timeout_s)
    if status == Status.CANCELLED:
        await corrections.withdraw(transaction, execution["id"])
    log.info(why, extra={"execution_id": execution["id"], "status": status, "cause": cause, "reason": text})


def reason_of(execution: Record) -> Reason | None:
    return Reason(execution["reason_code"], execution["reason"]) if execution["reason"] else None


async def show_wait(db: Queryable, execution_ids: Collection[int], reason: Reason | None) -> None:
    """Says what running executions wait for, or with None that they wait for nothing."""
    await db.execute(SQL["show_wait"], list(execution_ids), *(reason or (None, None)))


async def show_follow_up(db: Queryable, execution_id: int, reason: Reason | None) -> None:
    """Says why an execution that awaits results gets none, or with None that nothing is in the way."""
    await db.execute(SQL["show_follow_up"], execution_id, *(reason or (None, None)))


async def show_stall(db: Database, execution_ids: Collection[int], cause: str) -> None:
    """Says that running executions wait for the database, as far as its stall allows that write.

    It decides nothing, so it needs neither room for a receipt nor a standby's answer.
    """
    reason = Reason(ReasonCode.WAITING_FOR_DATABASE, f"waiting for the database: {cause}")
    with suppress(*UNREACHABLE, asyncpg.PostgresError):
        async with db.connection() as connection, connection.transaction(isolation="read_committed"):
            await connection.execute("SET LOCAL lock_timeout = 200; SET LOCAL synchronous_commit = off")
            await show_wait(connection, execution_ids, reason)


async def clear_stall(db: Queryable, execution_ids: Collection[int]) -> None:
    await db.execute(SQL["clear_wait"], list(execution_ids), ReasonCode.WAITING_FOR_DATABASE)
