"""An execution's unfinished lanes, in the driver's memory: so no query ever searches for work."""

import heapq
from dataclasses import dataclass
from math import ceil

from asyncpg import Record

from centercut_main_service.driver.sizes import parts
from centercut_shared.ledger import lanes
from centercut_shared.platform.database import Database


class NotTheOwner(Exception):
    """Another replica drives the execution now."""


@dataclass
class Lane:
    number: int
    turn: int
    cursor: int
    remaining: int
    cut_for: int = 0
    # How often in a row the service was busy for the record at its cursor.
    refusals: int = 0
    # Its last chunk ended in doubts, which may have been about its records and not about the service.
    is_suspect: bool = False

    @classmethod
    def from_row(cls, row: Record) -> "Lane":
        return cls(row["lane"], row["turn"], row["cursor"], row["remaining"])


class LaneQueue:
    """A lane is free, out with a thread, or an orphan: possibly at work on a node, but out of sight.
    An orphan keeps its thread's place until the database shows it free, so that `threads` holds.
    """

    def __init__(
        self, db: Database, execution_id: int, owner_id: int, by_key: bool, batch_size: int = 1
    ) -> None:
        self._db = db
        self._fence = execution_id, owner_id
        self._by_key = by_key
        self._batch_size = batch_size
        self._free: list[tuple[int, int, int, Lane]] = []
        self._free_records = 0
        self._out = 0
        # Lane number to the name of the node that may be working on it.
        self.orphans: dict[int, str] = {}

    @property
    def has_free_lane(self) -> bool:
        return bool(self._free)

    @property
    def occupied(self) -> int:
        return self._out + len(self.orphans)

    @property
    def most_at_once(self) -> int:
        """How many threads could find work."""
        return self.occupied + (
            len(self._free) if self._by_key else ceil(self._free_records / self._batch_size)
        )

    async def load(self) -> None:
        """Raises every free lane's turn, which voids the orders of any earlier driver."""
        self._free, self._free_records = [], 0
        async with self._db.transaction() as transaction:
            for row in await lanes.take_free(transaction, *self._fence):
                self._add(Lane.from_row(row))
            free = [lane.number for *_, lane in self._free]
            self.orphans = await lanes.holders_of_others(transaction, self._fence[0], free)

    async def collect_orphans(self) -> None:
        if self.orphans:
            async with self._db.transaction() as transaction:
                rows = await lanes.take_free(transaction, *self._fence, list(self.orphans))
            for row in rows:
                del self.orphans[row["lane"]]
                self._add(Lane.from_row(row))

    async def take(
        self, threads: int, limit: int, most_records: int | None, *, least: int = 1, for_try: bool = False
    ) -> Lane:
        """The next free lane: by file order, or by key the longest, which would otherwise end last."""
        pop = self._pop_unsuspected if for_try and threads > 1 else self._pop
        lane = pop()
        if not self._by_key:
            ahead = min(self._free_records + lane.remaining, most_records or 2**31)
            # A lane that was cut for this many threads is not cut again as the end draws near.
            if lane.cut_for < threads and (
                sizes := parts(lane.remaining, ahead, threads, least, limit, self._batch_size)
            ):
                await self._cut(lane, sizes, threads)
                lane = pop()
        self._out += 1
        return lane

    def give_back(self, lane: Lane) -> None:
        self._out -= 1
        self._add(lane)

    def lose(self, lane: Lane, node: str) -> None:
        self._out -= 1
        self.orphans[lane.number] = node

    async def _cut(self, lane: Lane, sizes: list[int], threads: int) -> None:
        async with self._db.transaction() as transaction:
            rows = await lanes.cut(transaction, *self._fence, lane.number, lane.turn, sizes)
        if not rows:
            raise NotTheOwner
        for piece in map(Lane.from_row, rows):
            piece.cut_for = 0 if piece.number == lane.number else threads
            self._add(piece)

    def _add(self, lane: Lane) -> None:
        if lane.remaining:
            self._free_records += lane.remaining
            # Refused twice, it goes to the back: it may be this record alone that the service is busy for.
            rank = max(0, lane.refusals - 1), -lane.remaining if self._by_key else 0, lane.number
            heapq.heappush(self._free, (*rank, lane))

    def _pop(self) -> Lane:
        lane = heapq.heappop(self._free)[-1]
        self._free_records -= lane.remaining
        return lane

    def _pop_unsuspected(self) -> Lane:
        """Or a row of records that each cause a 500 would take all tries, and pass for an outage."""
        passed = []
        while self._free and (self._free[0][-1].is_suspect or self._free[0][-1].refusals > 1):
            passed.append(self._pop())
        lane = self._pop() if self._free else passed.pop(0)
        for other in passed:
            self._add(other)
        return lane
