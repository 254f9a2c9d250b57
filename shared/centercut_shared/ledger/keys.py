"""The index by which a sequence key finds its records."""

from collections.abc import Sequence

from asyncpg import Record

from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Queryable, load_queries

SQL = load_queries(__file__)


async def index(transaction: Connection, execution_id: int, *, more_to_come: bool = False) -> None:
    """For a first round. A large file's parts are indexed as they enter, while they are still in memory."""
    for part, last_seq in await transaction.fetch(SQL["parts_to_index"], execution_id, more_to_come):
        await transaction.execute(SQL["group_in_memory"])
        await transaction.execute(SQL["index"], execution_id, part, last_seq, timeout=BULK_TIMEOUT_S)
        await transaction.execute(SQL["group_as_usual"])


async def index_next_without(transaction: Connection, after: int) -> int | None:
    """For what an earlier release registered. Returns the acceptance's id, or None if there is no more."""
    row = await transaction.fetchrow(SQL["lock_next_without"], after)
    if row is None:
        return None
    await index(transaction, row["execution_id"])
    return int(row["id"])


async def forget(transaction: Connection, execution_ids: list[int]) -> None:
    await transaction.execute(SQL["forget"], execution_ids, timeout=BULK_TIMEOUT_S)


async def find(db: Queryable, key: str, rounds: Sequence[tuple[int, int]], limit: int) -> list[Record]:
    """`rounds` has execution ids, each with the seq to go on after. Rows are in that order, then by seq."""
    ids, afters = [each for each, _ in rounds], [after for _, after in rounds]
    return await db.fetch(SQL["find"], key.strip(), ids, afters, limit) if rounds else []
