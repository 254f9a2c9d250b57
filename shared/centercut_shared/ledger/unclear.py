"""The doubts that have a 2xx as their stored reply, which a rule that is added later may settle."""

from collections.abc import Sequence

from asyncpg import Record
from msgspec import Struct, json

from centercut_shared.ledger import bulk
from centercut_shared.ledger.states import Mover, State, require
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
SQL |= {name: SQL[name].format(doubts=SQL["doubts"]) for name in ("page", "count_new")}

# Each comes with its record and with a reply of up to 64 KiB.
PAGE_RECORDS = 100


class Settlement(Struct, gc=False):
    seq: int
    state: str
    error_code: str | None
    captured: str | None
    holds: bool


async def page(transaction: Connection, execution_id: int, after_seq: int = 0) -> list[Record]:
    """The next of them, each with its record's body."""
    await transaction.execute(SQL["by_index"])
    return await transaction.fetch(SQL["page"], execution_id, after_seq, PAGE_RECORDS)


async def stored_reply(transaction: Connection, execution_id: int, seq: int) -> Record | None:
    """Of any one record, whatever its state."""
    await transaction.execute(SQL["by_index"])
    return await transaction.fetchrow(SQL["one"], execution_id, seq)


async def count_new(transaction: Connection, execution_id: int, at_most: int) -> int:
    """Those since the last start or resume that no rule has put in doubt."""
    count: int = await bulk.fetchval(transaction, SQL["count_new"], execution_id, 0, at_most)
    return count


async def settle(transaction: Connection, execution_id: int, settlements: Sequence[Settlement]) -> None:
    """For an execution that is locked, and of which no lane is at work."""
    for settlement in settlements:
        require(Mover.NEW_RULES, State.IN_DOUBT, settlement.state)
    if settlements:
        await bulk.fetchval(
            transaction, SQL["settle"], execution_id, json.encode(settlements).decode(), ENGINE
        )
