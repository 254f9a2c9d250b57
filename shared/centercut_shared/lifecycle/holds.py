"""What is held after the database may have forgotten commits, until a person has reconciled it.

`check_for_loss` decides, after a failover or a restore, whether work goes on or is held.
"""

import logging
from collections.abc import Sequence

from asyncpg import Record

from centercut_shared.contracts.execution import ACTIVE, Cause, Reason, ReasonCode, Status
from centercut_shared.contracts.loss import Hold, Loss, Release
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.ledger.rescue import revoke_all
from centercut_shared.lifecycle import control, moves
from centercut_shared.platform.audit import ENGINE, audit
from centercut_shared.platform.database import (
    BULK_TIMEOUT_S,
    TIMEOUT_S,
    Connection,
    Database,
    Queryable,
    load_queries,
)
from centercut_shared.platform.lease import Lease

SQL = load_queries(__file__)


async def note_reconciled(transaction: Connection, execution: Record) -> None:
    await transaction.execute(SQL["note_reconciled"], execution["acceptance_id"], execution["round_no"])


async def what_happened(db: Queryable) -> str:
    return str(await db.fetchval(SQL["reason"]))


async def show(db: Queryable, jobs: Sequence[str] | None = None) -> Hold:
    """The hold, with the executions of these jobs, or of all."""
    # In this order, so that a verdict between the two shows in one of them.
    checking = await db.fetchval(SQL["checking"])
    loss = await db.fetchrow(SQL["loss"])
    return Hold(
        checking=checking, loss=loss and Loss(**loss), executions=await db.fetchval(SQL["executions"], jobs)
    )


async def release(transaction: Connection, actor: str, wanted: Release) -> None:
    if not await transaction.fetchval(SQL["release"], actor):
        raise Conflict(ProblemCode.NOT_HELD, "New files and runs are not held.")
    await audit(transaction, actor, "release", "executions/hold", after={"note": wanted.note})


log = logging.getLogger(__name__)

# Long enough for a process to time out on its old connections.
_LEASES_TO_TESTIFY = 2
# However short a lease is, statements that hang may fill a process's pool until they time out.
_LEAST_TIME_TO_TESTIFY_S = TIMEOUT_S + 3


async def check_for_loss(db: Database, lease: Lease) -> None:
    outlook = await db.fetchrow(SQL["outlook"], lease.seconds)
    assert outlook is not None
    if outlook["is_questioned"]:
        wait_s = max(_LEASES_TO_TESTIFY * lease.seconds, _LEAST_TIME_TO_TESTIFY_S)
        async with db.transaction() as transaction:
            if case := await transaction.fetchrow(SQL["lock_case"], wait_s):
                await _judge(transaction, case)
    elif outlook["has_silent_witness"] and not lease.is_recovering:
        # Its commits come before this one, so whoever vouches for this one vouches for them.
        async with db.transaction() as transaction:
            await transaction.execute(SQL["strike_off_silent"], lease.seconds)


async def _judge(transaction: Connection, case: Record) -> None:
    silent = await transaction.fetchval(SQL["silent_witnesses"])
    if silent and not case["loss"] and not case["is_overdue"]:
        return
    await transaction.execute(SQL["close_case"])
    if loss := case["loss"] or (silent and f"{silent} did not say what it had committed"):
        await _hold(transaction, case, f"the database {case['change']}, and {loss}")
    else:
        log.info("the database has every commit", extra={"change": case["change"]})
        await audit(transaction, ENGINE, "verify", "executions/hold", after={"change": case["change"]})


async def _hold(transaction: Connection, case: Record, reason: str) -> None:
    log.error("all unfinished work is held", extra={"reason": reason})
    await transaction.execute(SQL["record_loss"], reason, case["remembers_until"])
    await transaction.execute(SQL["skip_ids"], case["leap"])
    await control.stop_for_refusals(transaction, await revoke_all(transaction))
    why = Reason(ReasonCode.DATABASE_REWOUND, f"{reason}; reconcile, then resume as reconciled")
    for execution in await transaction.fetch(SQL["outdate_executions"], case["leap"], timeout=BULK_TIMEOUT_S):
        # A stopped one too: it may have been resumed in the time that is forgotten.
        if execution["status"] in (*ACTIVE, Status.STOPPED):
            status = Status.STOPPING if execution["status"] in ACTIVE else Status.STOPPED
            await moves.move(transaction, execution, status, Cause.DATABASE_REWOUND, why)
    await transaction.execute(SQL["forget_transaction_ids"])
    await audit(transaction, ENGINE, "hold", "executions/hold", after={"reason": reason})
