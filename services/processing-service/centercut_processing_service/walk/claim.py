"""One thread's hold on a lane, and all that it writes to the journal."""

import asyncio
from collections.abc import Sequence

from asyncpg import Record

from centercut_processing_service.interruptions import LaneLost
from centercut_processing_service.walk.journal_writer import Entry, JournalWriter
from centercut_shared.contracts.chunk import ChunkOrder
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger.journal import LaneChange, Outcome


class Claim:
    """The first write takes the lane. An outcome is written with the next mark.

    A single record's mark is part of the outcome before it, so the two are one row. A batch's is in the lane.
    """

    def __init__(self, journal: JournalWriter, order: ChunkOrder) -> None:
        self._journal = journal
        self._order = order
        self._new_future = asyncio.get_running_loop().create_future
        self._owner_id = journal.lease.owner_id
        self._late_successes = journal.late_successes
        self._held: tuple[int, int, int] | None = None
        self._outcomes: list[Outcome] = []
        self._marked_outcome: Outcome | None = None
        self.turn = order.turn + 1
        self.cursor = order.cursor
        self.remaining = order.remaining
        # The records that are, or may be, marked and have no outcome yet.
        self.marked: set[int] = set()
        self._is_batch = False

    @property
    def was_granted(self) -> bool:
        return self._held is not None

    @property
    def is_stored(self) -> bool:
        """No mark stands and no outcome waits to be written, so a crash now would leave no doubt."""
        return not (self.marked or self._outcomes)

    @property
    def is_outdated(self) -> bool:
        """A late success has settled some pending record since the chunk was read, perhaps one of its own."""
        return self._late_successes != self._journal.late_successes

    @property
    def may_send(self) -> bool:
        """No rescuer can have taken the lane yet, as the lease has not run out."""
        lease = self._journal.lease
        return lease.is_fresh and lease.owner_id == self._owner_id

    def note(
        self,
        record: Record,
        verdict: Verdict,
        call_us: int | None = None,
        *,
        holds: bool = False,
        recheck: bool = False,
        resend_until: float | None = None,
        batch: Sequence[int] | None = None,
    ) -> None:
        seq = record["seq"]
        key = None if verdict.state in ("succeeded", "accepted") else record["key"]
        outcome = Outcome(
            self._order.execution_id, seq, self.turn, verdict.state, record["amount"], call_us,
            verdict.http_status, verdict.response, verdict.error_code, key, holds, recheck, resend_until,
            verdict.captured, verdict.by_rule, batch,
        )  # fmt: skip
        self._outcomes.append(outcome)
        if seq in self.marked:
            self.marked.remove(seq)
            self._marked_outcome = None if self._is_batch else outcome

    def advance(self, seq: int) -> None:
        self.cursor = seq
        self.remaining -= 1

    async def mark(self, seq: int | None, batch: Sequence[int] | None = None) -> None:
        """Make "about to send `seq`" durable, with all that was noted; None only stores the notes.

        `batch` has all seqs of the call, if that is a batch.
        """
        if self._held is None and self._outcomes:
            await self._take()
        change, marked = None, set() if seq is None else set(batch or (seq,))
        if self._marked_outcome:
            self._marked_outcome.next_seq = seq
        elif self._held is None or marked != self.marked:
            change = self._lane_change(seq, batch)
        self.marked, self._is_batch = marked, batch is not None
        await self._commit(change)

    async def release(self) -> None:
        if self._held is None and self._outcomes:
            await self._take()
        await self._commit(self._lane_change(None, release=True))
        self.marked = set()

    async def _take(self) -> None:
        """Outcomes are fenced by their writer, not their lane, so none goes out with a claim."""
        noted, self._outcomes = self._outcomes, []
        await self._commit(self._lane_change(None))
        self._outcomes = noted

    def _lane_change(
        self, mark: int | None, batch: Sequence[int] | None = None, *, release: bool = False
    ) -> LaneChange:
        order = self._order
        # Only a release moves the stored cursor, so that it never passes an unwritten outcome.
        position = (self.cursor, self.remaining) if release else (order.cursor, order.remaining)
        return LaneChange(order.execution_id, order.lane, self.turn, mark, *position, release, batch)

    async def _commit(self, change: LaneChange | None) -> None:
        committed = self._new_future()
        self._journal.add(Entry(self._owner_id, self._held, self._outcomes, change, committed))
        self._outcomes, self._marked_outcome = [], None
        if not await committed:
            raise LaneLost
        if self._held is None:
            self._held = self._order.execution_id, self._order.lane, self.turn
