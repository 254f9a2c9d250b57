"""The hot path: a node reads a chunk, and stores its marks and first outcomes."""

import time
from collections.abc import Sequence

from asyncpg import Record
from msgspec import Struct, json

from centercut_shared.contracts.chunk import ChunkOrder
from centercut_shared.ledger.states import Mover, State, require
from centercut_shared.platform.database import Connection, Database, load_queries
from centercut_shared.platform.witness import Receipt

SQL = load_queries(__file__)
MAX_CHUNK_BYTES = 256 * 1024
# A chunk of batches may be larger, so that long records still fill their calls.
_MOST_TIMES_LARGER = 32


class Outcome(Struct, omit_defaults=True, gc=False):
    execution_id: int
    seq: int
    turn: int
    state: str
    amount: str | None = None
    call_us: int | None = None
    http_status: int | None = None
    response: str | None = None
    error_code: str | None = None
    key: str | None = None
    holds: bool = False
    recheck: bool = False
    # On this node's monotonic clock, which each write relates to the database's.
    resend_until: float | None = None
    captured: str | None = None
    by_rule: bool = False
    batch: Sequence[int] | None = None
    next_seq: int | None = None


class LaneChange(Struct, gc=False):
    """Claims, marks or releases a lane."""

    execution_id: int
    lane: int
    turn: int
    mark: int | None
    cursor: int
    remaining: int
    release: bool
    batch: Sequence[int] | None = None
    # Its entry's place in the write.
    position: int = 0


class Written(Struct, gc=False):
    # The positions of the lane changes that were refused.
    refused: list[int]
    # Rises when a late success has settled a pending record, and so has outdated the chunks that were read.
    late_successes: int


async def read_chunk(db: Database, order: ChunkOrder, *, by_key: bool, batch_size: int = 1) -> list[Record]:
    """Empty if the execution has moved on from the order's revision."""
    place = order.execution_id, order.revision, by_key, order.lane, order.cursor
    return await db.fetch(
        SQL["read_chunk"], *place, order.limit, MAX_CHUNK_BYTES * min(batch_size, _MOST_TIMES_LARGER)
    )


async def write(
    connection: Connection,
    owner_id: int,
    epoch: int,
    node_name: str,
    outcomes: Sequence[Outcome],
    changes: Sequence[LaneChange],
    receipt: Receipt | None = None,
) -> Written | None:
    """Stores outcomes and lane changes in one statement. Returns None if the writer is fenced.

    Outside a `Database.transaction`, which leaves its own, it needs a receipt.
    """
    for state in {outcome.state for outcome in outcomes}:
        require(Mover.WALK, State.PENDING, state)
    lists = (json.encode(rows).decode() if rows else None for rows in (outcomes, changes))
    to_leave = receipt.columns if receipt else (None,) * 4
    row = await connection.fetchrow(
        SQL["write"], owner_id, epoch, node_name, time.monotonic(), *lists, *to_leave
    )
    assert row is not None
    return None if row["refused"] is None else Written(*row)


async def fence_earlier_writes(connection: Connection, owner_id: int, epoch: int) -> set[tuple[int, ...]]:
    """Returns the execution, lane and turn of each lane that the writer then holds."""
    await connection.execute(SQL["raise_epoch"], owner_id, epoch)
    return {tuple(row) for row in await connection.fetch(SQL["owned_lanes"], owner_id)}


async def is_stored(connection: Connection, outcome: Outcome) -> bool:
    return bool(await connection.fetchval(SQL["has_outcome"], outcome.execution_id, outcome.seq))
