"""The one way in which runs change."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, Request

from centercut_main_service.runs import chains
from centercut_shared.lifecycle.runs import lock_runs
from centercut_shared.platform.database import Connection, Database


@dataclass(frozen=True)
class Coordinator:
    db: Database
    work_settled: asyncio.Event
    zone: ZoneInfo
    # A change sets these so that this replica's loops look at once. Polling sets them for the others.
    wake_follower: asyncio.Event = field(default_factory=asyncio.Event)
    wake_launcher: asyncio.Event = field(default_factory=asyncio.Event)
    wake_handing_over: asyncio.Event = field(default_factory=asyncio.Event)
    wake_scheduler: asyncio.Event = field(default_factory=asyncio.Event)
    wake_timekeeper: asyncio.Event = field(default_factory=asyncio.Event)
    # A hundred branches that end together wait here, and not on a hundred connections.
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    @asynccontextmanager
    async def change(self) -> AsyncIterator[Connection]:
        """A transaction in which no other replica changes runs. It commits with all that it causes.

        Changes take milliseconds, so one lock for all is enough, and no join or trigger can miss
        two ends that come together. It is taken before any lock on a job, acceptance or execution.
        """
        async with self._one_at_a_time, self.db.transaction() as transaction:
            await lock_runs(transaction)
            yield transaction
            await chains.advance_all_due(transaction)
        self.wake_follower.set()
        self.wake_launcher.set()
        self.work_settled.set()


async def _coordinator(request: Request) -> Coordinator:
    coordinator: Coordinator = request.app.state.runs
    return coordinator


CurrentCoordinator = Annotated[Coordinator, Depends(_coordinator)]
