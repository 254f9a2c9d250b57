"""Why a database that can be reached does not get on, and the one such stall that centercut ends itself."""

import asyncio
import logging
from contextlib import suppress

import asyncpg

from centercut_shared.platform.database import UNREACHABLE, Database, is_questioned, load_queries
from centercut_shared.platform.settings import Settings

log = logging.getLogger(__name__)
SQL = load_queries(__file__)
_LOOK_TIMEOUT_S = 2
_STRANDED_S = 5


async def cause_of(db: Database, error: Exception) -> str | None:
    """None if the database seems to be away."""
    match error:
        case asyncpg.DiskFullError():
            return "its disk is full"
        case asyncpg.OutOfMemoryError():
            return "it is out of memory"
        case asyncpg.TooManyConnectionsError():
            return "it has no connection to spare"
        case asyncpg.LockNotAvailableError():
            return "a statement waits for a lock"
        case _ if is_questioned(error):
            return "it has failed over or been restored, and centercut is checking it for lost commits"
        case TimeoutError():
            with suppress(*UNREACHABLE, asyncpg.PostgresError):
                async with asyncio.timeout(_LOOK_TIMEOUT_S):
                    if await db.fetchval("SELECT awaits_standby(NULL)"):
                        return "commits wait for its synchronous standby"
                    if holder := await db.fetchrow(SQL["lock_holder"]):
                        program = f" ({holder['program']})" if holder["program"] else ""
                        waits = "waits" if holder["is_awaited"] else "probably waits"
                        return f"a statement {waits} for a lock that session {holder['pid']}{program} holds"
    return None


class Inspector:
    """Looks through one connection of its own, since statements that wait may fill the pool."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._looking: asyncio.Task[str | None] | None = None

    async def cause_of(self, error: Exception) -> str | None:
        if not isinstance(error, TimeoutError):
            return await self._look(error)
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look(error))
        return await asyncio.shield(self._looking)

    async def _look(self, error: Exception) -> str | None:
        async with Database(self._settings, size=1) as db:
            return await cause_of(db, error)


async def end_stranded_sessions(db: Database) -> None:
    """Ends centercut's sessions that hold others up, and whose client fell silent within a statement.

    PostgreSQL's own time-out for a silent client does not run between a statement's preparing and its
    execution. A process that froze or was cut off just then would keep its locks for good.
    """
    for pid, silent_since in await db.fetch(SQL["stranded"], _STRANDED_S):
        try:
            if await db.fetchval(SQL["end_session"], pid, silent_since):
                log.warning("ended a session whose client fell silent", extra={"session": pid})
        except asyncpg.InsufficientPrivilegeError:
            log.warning(
                "a silent session holds work up, and this role may not end it; use pg_terminate_backend",
                extra={"session": pid},
            )
