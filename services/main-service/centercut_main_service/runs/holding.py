"""Batch jobs that the database may have forgotten are launched only on a person's word."""

from centercut_shared.contracts.loss import NotReconciled
from centercut_shared.lifecycle.holds import what_happened
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)


async def obstacle(transaction: Connection, run_id: int | None) -> str | None:
    """None stands for a run that is yet to begin."""
    if not await transaction.fetchval(SQL["needs_reconciling"], run_id):
        return None
    return (
        f"It may have run already: {await what_happened(transaction)}. Check that, and then set reconciled."
    )


async def require_reconciled(transaction: Connection, run_id: int | None, *, is_reconciled: bool) -> None:
    if not is_reconciled and (reason := await obstacle(transaction, run_id)):
        raise NotReconciled(reason)


async def note_reconciled(transaction: Connection, run_id: int) -> None:
    await transaction.execute(SQL["note_reconciled"], run_id)


async def is_reconciled(transaction: Connection, run_id: int) -> bool:
    """A person has said so of it, or of a chain around it."""
    return bool(await transaction.fetchval(SQL["is_reconciled"], run_id))
