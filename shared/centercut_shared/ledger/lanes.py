"""What a driver does to lanes that no thread holds: make, join, take, cut and rewind them."""

from collections.abc import Callable
from itertools import accumulate

from asyncpg import Record

from centercut_shared.ledger import bulk
from centercut_shared.ledger.states import Mover, State, stored_sources
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)
# From the lanes' lengths: for each lane that goes, the one that takes its records.
Joins = Callable[[dict[int, int]], dict[int, int]]


async def make_once(
    transaction: Connection,
    execution_id: int,
    *,
    by_key: bool,
    joins: Joins = lambda _: {},
    joins_by_keys: bool = False,
) -> None:
    """With `joins_by_keys`, `joins` is told how many keys each lane has, in place of its length."""
    if await transaction.fetchval(SQL["has_lanes"], execution_id):
        return
    if not by_key:
        await transaction.execute(SQL["one_range"], execution_id)
        return
    rows = await transaction.fetch(SQL["lengths"], execution_id, timeout=BULK_TIMEOUT_S)
    lengths = {row[0]: row[1] for row in rows}
    if joins_by_keys:
        rows = await transaction.fetch(SQL["key_counts"], execution_id, timeout=BULK_TIMEOUT_S)
    if hosts := joins({row[0]: row[1] for row in rows}):
        by_number = [hosts.get(lane, lane) for lane in range(max(hosts) + 1)]
        await transaction.execute(SQL["join"], execution_id, list(hosts), by_number, timeout=BULK_TIMEOUT_S)
    for lane, host in hosts.items():
        lengths[host] += lengths.pop(lane)
    await transaction.execute(SQL["lanes_by_key"], execution_id, list(lengths), list(lengths.values()))


async def any_owned(transaction: Connection, execution_id: int) -> bool:
    return bool(await transaction.fetchval(SQL["any_lane_owned"], execution_id))


async def take_free(
    transaction: Connection, execution_id: int, driver_id: int, numbers: list[int] | None = None
) -> list[Record]:
    return await transaction.fetch(SQL["take_free"], execution_id, driver_id, numbers)


async def holders_of_others(transaction: Connection, execution_id: int, taken: list[int]) -> dict[int, str]:
    return {row[0]: row[1] for row in await transaction.fetch(SQL["others"], execution_id, taken)}


async def cut(
    transaction: Connection, execution_id: int, driver_id: int, lane: int, turn: int, sizes: list[int]
) -> list[Record]:
    """The pieces and the rest; nothing if the execution or the lane has passed to another."""
    ends = list(accumulate(sizes))
    return await transaction.fetch(SQL["cut"], execution_id, driver_id, lane, turn, ends, ends[-1])


async def rewind(transaction: Connection, execution_id: int, *, by_key: bool) -> bool:
    """Says whether the walk has anything to go back for."""
    freed = stored_sources(Mover.REWIND, State.PENDING)
    seqs = await bulk.fetchval(transaction, SQL["free_waiting"], execution_id, freed)
    if seqs:
        query = SQL["rewind_by_key" if by_key else "rewind_ranges"]
        await bulk.fetchval(transaction, query, execution_id, seqs)
    return bool(seqs)
