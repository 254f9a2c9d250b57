"""The node's one writer: commits the marks and outcomes of all its threads in one statement."""

import asyncio
import os
import time

from msgspec import Struct

from centercut_processing_service.walk.journal_trouble import Stall, give_up_entry
from centercut_shared.ledger import journal
from centercut_shared.ledger.journal import LaneChange, Outcome
from centercut_shared.platform.database import Connection, Database, is_refusal
from centercut_shared.platform.lease import Lease

_RETRY_AFTER_S = 0.25
# With the 4 KiB that each keeps of its reply, this bounds a statement's size and time.
MOST_OUTCOMES = 512
_QUICK_CALL_US = 5000
_IDLE_PASSES = 4


class Entry(Struct, gc=False):
    owner_id: int
    # The execution, lane and turn; None while the claim itself is being written.
    claim: tuple[int, int, int] | None
    outcomes: list[Outcome]
    change: LaneChange | None
    # True once it is durable; false if it was refused.
    committed: "asyncio.Future[bool]"


class JournalWriter:
    def __init__(self, db: Database, lease: Lease, node_name: str) -> None:
        self.lease = lease
        self.node_name = node_name
        # As of the last write. A chunk that was read at another count may hold a record that is settled.
        self.late_successes = 0
        self._db = db
        self._queue: list[Entry] = []
        self._has_entries = asyncio.Event()
        self._owner_id = 0
        self._epoch = 0
        # The batch being written. If its fate is unknown, it stays here until that is found out.
        self._batch: list[Entry] = []
        self._stall = Stall(db)
        # The threads that were at work when the last commit ended.
        self._expected = 0

    @property
    def is_stalled(self) -> bool:
        """For a whole lease, the database has not answered, or has taken no write."""
        since = self._stall.since
        return not self.lease.is_fresh or (
            since is not None and time.monotonic() - since > self.lease.seconds
        )

    def add(self, entry: Entry) -> None:
        self._queue.append(entry)
        self._has_entries.set()

    async def run(self) -> None:
        """Never gives up on an entry: its outcomes are known nowhere else."""
        while True:
            try:
                if self._batch:
                    await self._write_again()
                async with self._db.connection() as connection:
                    await self._stall.end(connection)
                    while True:
                        await self._write(connection, await self._next_batch())
                        self._batch = []
            except Exception as error:
                await self._stall.note(error, self._batch)
            await asyncio.sleep(_RETRY_AFTER_S)

    async def _write_again(self) -> None:
        async with self._db.connection() as connection:
            await self._recover(connection)
        await self._write_all_but_refused(self._batch)
        self._batch = []

    async def _write_all_but_refused(self, entries: list[Entry]) -> None:
        """Halves a batch that the database refuses, down to the entries that it minds."""
        try:
            async with self._db.connection() as connection:
                await self._write(connection, entries)
        except Exception as error:
            if not is_refusal(error):
                raise
            if half := len(entries) // 2:
                await self._write_all_but_refused(entries[:half])
                await self._write_all_but_refused(entries[half:])
            elif entries:
                await give_up_entry(self._db, entries[0], self._epoch, self.node_name, error)
                _answer(entries[0], False)

    async def _next_batch(self) -> list[Entry]:
        await self._has_entries.wait()
        await self._let_queue_fill()
        entries = self._take_entries()
        if self._owner_id != self.lease.owner_id:
            self._owner_id, self._epoch = self.lease.owner_id, 0
        for entry in entries:
            if entry.owner_id == self._owner_id:
                self._batch.append(entry)
            else:
                _answer(entry, False)
        return self._batch

    async def _let_queue_fill(self) -> None:
        """A commit costs as much CPU as four records. Where a core is free the yield returns at once, so
        this waits for the answers of a quick service only while there is other work to do.
        """
        await _let_threads_run()
        outcomes, idle_passes = self._queue[0].outcomes, 0
        if outcomes and (outcomes[-1].call_us or 0) < _QUICK_CALL_US:
            while (count := len(self._queue)) < self._expected and idle_passes < _IDLE_PASSES:
                os.sched_yield()
                await _let_threads_run()
                idle_passes += len(self._queue) == count

    def _take_entries(self) -> list[Entry]:
        count = outcomes = 0
        for entry in self._queue:
            count, outcomes = count + 1, outcomes + len(entry.outcomes)
            if outcomes >= MOST_OUTCOMES:
                break
        entries, self._queue = self._queue[:count], self._queue[count:]
        if not self._queue:
            self._has_entries.clear()
        return entries

    async def _write(self, connection: Connection, batch: list[Entry]) -> None:
        outcomes = [outcome for entry in batch for outcome in entry.outcomes]
        changes = []
        for position, entry in enumerate(batch):
            if entry.change:
                entry.change.position = position
                changes.append(entry.change)
        with self._db.witness.committing() as receipt:
            written = await journal.write(
                connection, self._owner_id, self._epoch, self.node_name, outcomes, changes, receipt
            )
        self._expected = len(self._queue) + len(batch) - len(changes)
        if written:
            self.late_successes = written.late_successes
            for position in written.refused:
                _answer(batch[position], False)
        for entry in batch:
            _answer(entry, written is not None)

    async def _recover(self, connection: Connection) -> None:
        """Make sure that the lost write cannot land later, and keep only what it did not store."""
        self._epoch += 1
        owned = await journal.fence_earlier_writes(connection, self._owner_id, self._epoch)
        for entry in self._batch:
            if entry.claim and entry.claim not in owned:
                # Released by the lost write, or rescued: the driver reads the lane afresh either way.
                _answer(entry, False)
            elif entry.outcomes and await journal.is_stored(connection, entry.outcomes[0]):
                entry.outcomes = []
        self._batch = [entry for entry in self._batch if not entry.committed.done()]


async def _let_threads_run() -> None:
    """One pass of the event loop takes in their answers, and the next runs them."""
    await asyncio.sleep(0)
    await asyncio.sleep(0)


def _answer(entry: Entry, committed: bool) -> None:
    if not entry.committed.done():
        entry.committed.set_result(committed)
