"""Empties the outbox. Each notifier has a task of its own, so that a dead receiver holds up no other."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from asyncpg import Record

from centercut_job_mgmt.notifying.sending import Undelivered, digest, send
from centercut_shared.platform.database import Database, load_queries
from centercut_shared.platform.loops import cancel, in_background, repeat
from centercut_shared.platform.settings import Settings

log = logging.getLogger(__name__)
SQL = load_queries(__file__)

LOOK_EVERY_S = 0.5
# A burst ends when a notifier is sent nothing for this long. Past its first messages, it gets digests.
QUIET_S = 30
MAX_SINGLES = 10
MAX_IN_DIGEST = 200
# Past this many, a notifier's oldest messages are dropped. What they told of stays listed.
MAX_WAITING = 1000
REST_AFTER_DIGEST_S = 15
MAX_RETRY_WAIT_S = 300


@dataclass
class Courier:
    db: Database
    settings: Settings
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    async def run(self) -> None:
        try:
            await repeat(self._take_due, LOOK_EVERY_S)
        finally:
            await cancel(*self._tasks)

    async def _take_due(self) -> None:
        for claim in await self.db.fetch(SQL["take_due"], self.settings.lease_s, QUIET_S):
            task = asyncio.create_task(self._serve(claim))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _serve(self, claim: Record) -> None:
        """Delivers what waits for one notifier, under a claim that it keeps renewing.

        If this process dies, the claim runs out, and another sends what was not yet struck off.
        """
        name, number, lease_s = claim["notifier"], claim["number"], self.settings.lease_s
        renew = partial(self.db.execute, SQL["renew"], name, number, lease_s)
        try:
            async with in_background(repeat(renew, lease_s / 4)):
                failures, rest_s = await self._deliver(claim)
            await self.db.execute(SQL["release"], name, number, failures, rest_s)
        except Exception as error:  # A library's own words may quote the URL.
            log.error("delivery broke off", extra={"notifier": name, "error": type(error).__name__})

    async def _deliver(self, claim: Record) -> tuple[int, float]:
        """Sends what waits. Gives the failures in a row, and how long the notifier is to rest."""
        await self.db.execute(SQL["drop_oldest"], claim["notifier"], MAX_WAITING)
        waiting = await self.db.fetch(SQL["waiting"], claim["notifier"], MAX_IN_DIGEST)
        is_burst = claim["in_burst"] + len(waiting) > MAX_SINGLES
        try:
            for rows in [waiting] if is_burst and waiting else [[row] for row in waiting]:
                await self._send(claim, rows)
        except Undelivered as error:
            log.warning("message not delivered", extra={"notifier": claim["notifier"], "error": str(error)})
            return claim["failures"] + 1, min(2 ** min(claim["failures"], 16), MAX_RETRY_WAIT_S)
        return 0, REST_AFTER_DIGEST_S if is_burst else 0

    async def _send(self, claim: Record, rows: Sequence[Record]) -> None:
        items = [row["item"] for row in rows]
        await send(claim["url"], items[0] if len(items) == 1 else digest(items, self.settings.admin_url))
        await self.db.execute(SQL["strike_off"], claim["notifier"], [row["id"] for row in rows])
