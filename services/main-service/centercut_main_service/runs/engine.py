"""The one way in which runs change."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from centercut_main_service.runs import chains
from centercut_shared.database import Connection, Database

_TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('centercut runs'))"


@dataclass(frozen=True)
class Engine:
    db: Database
    # A change sets these so that this replica's loops look at once. Polling sets them for the others.
    wake_follower: asyncio.Event = field(default_factory=asyncio.Event)
    wake_launcher: asyncio.Event = field(default_factory=asyncio.Event)
    wake_timekeeper: asyncio.Event = field(default_factory=asyncio.Event)
    # A hundred branches that end together wait here, and not on a hundred connections.
    _own_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Connection]:
        """A transaction in which no other replica changes runs. It commits with all that it causes.

        Changes take milliseconds, so one lock for all is enough, and no join or trigger can miss
        two ends that come together. It is taken before any lock on a job, acceptance or execution.
        """
        async with self._own_turn, self.db.transaction() as transaction:
            await transaction.execute(_TAKE_TURN)
            yield transaction
            await chains.advance_all_due(transaction)
        self.wake_follower.set()
        self.wake_launcher.set()


async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.runs
    return engine


CurrentEngine = Annotated[Engine, Depends(_engine)]
