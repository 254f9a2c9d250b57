"""A process's right to own work, kept by heartbeats on the database's clock."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from centercut_shared.platform.database import UNREACHABLE, Database, load_queries
from centercut_shared.platform.loops import in_background, repeat, wait_for_database
from centercut_shared.platform.migrate import HEAD
from centercut_shared.platform.settings import Settings

log = logging.getLogger(__name__)
SQL = load_queries(__file__)


class Lease:
    """`owner_id` changes when the lease was revoked: all that the old id owned is then lost."""

    def __init__(self, db: Database, name: str, seconds: float) -> None:
        self._db = db
        self._name = name
        self._renewed_at = 0.0
        self._gap_ended_at = -seconds
        self.seconds = seconds
        self.owner_id = 0

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self._renewed_at < self.seconds

    @property
    def is_recovering(self) -> bool:
        """The database is away, or has been back for less than one lease: others may still report."""
        now = time.monotonic()
        return now - self._renewed_at > self.seconds / 2 or now - self._gap_ended_at < self.seconds

    async def renew(self) -> None:
        asked_at = time.monotonic()
        if not await self._db.fetchval(SQL["renew"], self.owner_id, self.seconds / 2):
            if self.owner_id:
                log.warning("lease was revoked", extra={"owner_id": self.owner_id})
            self.owner_id = await self._db.fetchval(SQL["acquire"], self._name, int(HEAD))
        if self._renewed_at and asked_at - self._renewed_at > self.seconds / 2:
            self._gap_ended_at = asked_at
        self._renewed_at = asked_at


@asynccontextmanager
async def hold_lease(settings: Settings, name: str, stop: asyncio.Event) -> AsyncIterator[Lease]:
    """Takes a lease as soon as the database answers, unless `stop` is set first, and keeps renewing it."""
    # A connection of its own, so that a busy pool cannot cost the lease.
    async with Database(settings, size=1, timeout_s=max(1, settings.lease_s / 4)) as db:
        lease = Lease(db, name, settings.lease_s)
        await wait_for_database(lease.renew, stop)
        try:
            async with in_background(repeat(lease.renew, settings.lease_s / 10)):
                yield lease
        finally:
            with suppress(*UNREACHABLE):
                await db.execute(SQL["give_up"], lease.owner_id)
