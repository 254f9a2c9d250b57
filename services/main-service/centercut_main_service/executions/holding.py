"""What may not start after the database has forgotten, until a person has reconciled it."""

from asyncpg import Record

from centercut_shared.contracts.loss import Hold, Loss, NotReconciled, Release
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Connection, Queryable, load_queries

SQL = load_queries(__file__)


async def require_reconciled(transaction: Connection, execution: Record, *, is_reconciled: bool) -> None:
    if execution["needs_reconciling"] and not is_reconciled:
        raise NotReconciled(
            f"Execution {execution['id']} may have been sent already: {await what_happened(transaction)}. "
            f"Reconcile acceptance {execution['acceptance_no']} of job {execution['job_id']} with the "
            "service's statement, and then set reconciled."
        )


async def note_reconciled(transaction: Connection, execution: Record) -> None:
    await transaction.execute(SQL["note_reconciled"], execution["acceptance_id"], execution["round_no"])


async def what_happened(db: Queryable) -> str:
    return str(await db.fetchval(SQL["reason"]))


async def show(db: Queryable) -> Hold:
    # In this order, so that a verdict between the two shows in one of them.
    checking = await db.fetchval(SQL["checking"])
    loss = await db.fetchrow(SQL["loss"])
    return Hold(
        checking=checking, loss=loss and Loss(**loss), executions=await db.fetchval(SQL["executions"])
    )


async def release(transaction: Connection, actor: str, wanted: Release) -> None:
    if not await transaction.fetchval(SQL["release"], actor):
        raise Conflict(ProblemCode.NOT_HELD, "New files and runs are not held.")
    await audit(transaction, actor, "release", "executions/hold", after={"note": wanted.note})
