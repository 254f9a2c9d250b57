"""Takes lanes and executions from processes whose lease has run out."""

import logging

from asyncpg import Record

from centercut_shared.ledger import set_aside
from centercut_shared.ledger.doubts import shorten_resends
from centercut_shared.ledger.states import Mover, State, require
from centercut_shared.platform.database import Connection, Database, load_queries

log = logging.getLogger(__name__)
SQL = load_queries(__file__)


async def is_anyone_silent(db: Database, lease_s: float) -> bool:
    return bool(await db.fetchval(SQL["any_silent"], lease_s))


async def revoke_silent(transaction: Connection, lease_s: float) -> list[set_aside.Refusal]:
    return await _take_work(transaction, await transaction.fetch(SQL["revoke"], lease_s))


async def revoke_all(transaction: Connection) -> list[set_aside.Refusal]:
    """Ends every lease. After a loss, what the living believe they own is not what the database says."""
    return await _take_work(transaction, await transaction.fetch(SQL["revoke_all"]))


async def _take_work(transaction: Connection, dead: list[Record]) -> list[set_aside.Refusal]:
    """In one transaction: the fence, the doubts and the free lanes are seen together or not at all."""
    require(Mover.RESCUER, State.PENDING, State.IN_DOUBT)
    ids, names = [row["id"] for row in dead], [row["name"] for row in dead]
    doubts = [dict(row) for row in await transaction.fetch(SQL["lost_marks"], ids, names)]
    refusals = await set_aside.store_or_keep(transaction, doubts)
    await transaction.execute(SQL["free_executions"], ids)
    await transaction.execute(SQL["free_lanes"], ids)
    if dead:
        log.info("leases ended", extra={"owners": names, "in_doubt": len(doubts)})
    return refusals


async def follow_clock(db: Database) -> None:
    """Reads the database's clock. If it was set back, moves the deadlines for resending doubts back with it.

    Otherwise a doubt could be resent after the online service has forgotten its idempotency key.
    """
    if await db.fetchval(SQL["read_clock"]):
        return
    async with db.transaction() as transaction:
        set_back_s = await transaction.fetchval(SQL["lock_clock"])
        if set_back_s <= 0:  # Another replica was first.
            return
        log.warning("the database's clock was set back", extra={"seconds": set_back_s})
        await transaction.execute(SQL["note_set_back"], set_back_s)
        for execution_id in await transaction.fetchval(SQL["may_have_doubts"]):
            await shorten_resends(transaction, execution_id, set_back_s)
