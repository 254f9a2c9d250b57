"""Keeps a process on the database's list of witnesses, and has it testify when the fence refuses it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from centercut_shared.platform.database import UNREACHABLE, Database, is_questioned, load_queries
from centercut_shared.platform.loops import in_background, repeat

log = logging.getLogger(__name__)
SQL = load_queries(__file__)

# It takes one at most while the database works. After these the wait times out, like any statement.
_LEASES_TO_BECOME_KNOWN = 4


class Testimony:
    def __init__(self, db: Database, timeout_s: float) -> None:
        self._db = db
        self._timeout_s = timeout_s
        self._pruned_below = 0

    async def beat(self) -> None:
        """An idle process commits too: so it sees the loss of work by processes that are gone."""
        unneeded = self._pruned_below, self._db.witness.oldest_needed
        if await self._commit(SQL["beat"], *unneeded):
            self._pruned_below = unneeded[1]

    async def sign_off(self) -> None:
        """So that a failover just after its end does not wait for it."""
        with suppress(*UNREACHABLE):
            async with asyncio.timeout(self._timeout_s):
                await self._commit(SQL["sign_off"])

    async def _commit(self, query: str, *args: object) -> bool:
        witness = self._db.witness
        async with self._db.connection() as connection:
            try:
                with witness.committing() as receipt:
                    await connection.execute(query, *receipt.columns, *args, timeout=self._timeout_s)
                return True
            except UNREACHABLE as error:
                if not is_questioned(error):
                    raise
            log.warning("the database has failed over or been restored; work waits until it is checked")
            with witness.testifying() as receipt:
                facts = *receipt.columns, witness.last_commit_age_s
                await connection.execute(SQL["testify"], *facts, timeout=self._timeout_s)
        return False


@asynccontextmanager
async def bear_witness(db: Database, lease_s: float) -> AsyncIterator[None]:
    testimony = Testimony(db, timeout_s=max(1, lease_s / 4))
    try:
        async with in_background(repeat(testimony.beat, lease_s / 5)):
            yield
    finally:
        await testimony.sign_off()


async def wait_until_known(db: Database, lease_s: float) -> None:
    """Waits until a failover could not lose this process's work unnoticed. Call it before sending anything.

    A standby that is behind has never heard of a new process, and would not ask for its word. Once older
    ones have committed after it was listed, such a standby lacks commits of theirs too. One that has not
    committed within a lease is dead.
    """
    if not await db.fetchval(SQL["may_fail_over"]):
        return
    witness, listed_by, waits_since = db.witness, None, time.monotonic()
    async with asyncio.timeout(_LEASES_TO_BECOME_KNOWN * lease_s):
        while not listed_by or time.monotonic() - waits_since < lease_s:
            try:
                if not listed_by:
                    listed_by = await db.fetchval(SQL["moment_if_listed"], witness.id)
                    waits_since = time.monotonic()
                if listed_by and await db.fetchval(SQL["is_known"], witness.name, listed_by, lease_s):
                    return
            except UNREACHABLE:
                waits_since = time.monotonic()
            await asyncio.sleep(lease_s / 100)


async def declare_restored(db: Database, label: str) -> None:
    """For a restore that cannot be seen from inside. A label has its effect once."""
    await db.execute(SQL["note_lineage_if_new"])
    await db.execute(SQL["declare_restored"], label)
