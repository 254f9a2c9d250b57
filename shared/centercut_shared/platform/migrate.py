"""Brings the schema up to date; any number of processes may try at once."""

import asyncio
import logging
import re
import time
from pathlib import Path

import asyncpg

from centercut_shared.platform.database import (
    BULK_TIMEOUT_S,
    UNREACHABLE,
    Database,
    Queryable,
    load_queries,
)
from centercut_shared.platform.loops import pauses_at_start, wait_for
from centercut_shared.platform.settings import Settings
from centercut_shared.platform.testimony import declare_restored

log = logging.getLogger(__name__)
SQL = load_queries(__file__)

MIGRATIONS = Path(__file__).parents[1] / "migrations"
HEAD = "0003"
_LOCK = f"SELECT pg_advisory_xact_lock({0x63656E7465726375})"
# Nothing was changed, and the migration can be tried again.
_LOCKED_OUT = (asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError)


class UnfitDatabase(Exception):
    pass


async def migrate_when_possible(settings: Settings, stop: asyncio.Event) -> None:
    async with Database(settings, size=1) as db:
        pauses, told_at = pauses_at_start(1), time.monotonic()
        while True:
            pause_s = next(pauses)
            try:
                await migrate(db)
                if settings.restored:
                    await declare_restored(db, settings.restored)
                return
            except _LOCKED_OUT as error:
                log.warning("the migration waits for a long transaction", extra={"error": str(error)})
                pause_s = 1
            except UNREACHABLE as error:
                if time.monotonic() - told_at >= 1:
                    told_at = time.monotonic()
                    log.warning("waiting for the database", extra={"error": repr(error)})
            if await wait_for(stop, pause_s):
                raise SystemExit("Stopped while waiting for the database.")


async def migrate(db: Database) -> None:
    """The next release's schema is fit too: in a rolling upgrade, both run on it."""
    if (encoding := await db.fetchval("SHOW server_encoding")) != "UTF8":
        raise UnfitDatabase(f"The database's encoding is {encoding}; it must be UTF8 to hold any reply.")
    revision = await _revision(db)
    if revision < int(HEAD):
        await _upgrade(db)
    elif revision > int(HEAD) + 1:
        raise UnfitDatabase(
            f"A newer centercut has upgraded this database to schema {revision:04}, and this one runs on "
            f"{int(HEAD) + 1:04} at most. Install the newer release."
        )


async def _revision(db: Queryable) -> int:
    if not await db.fetchval(SQL["is_stamped"]):
        return 0
    return int(await db.fetchval("SELECT version_num FROM alembic_version"))


async def _upgrade(db: Database) -> None:
    """Applies the migrations that the database lacks, in one transaction."""
    async with db.transaction(idle_s=60, is_witnessed=False) as transaction:
        await transaction.execute(_LOCK, timeout=BULK_TIMEOUT_S)
        revision = await _revision(transaction)
        if revision >= int(HEAD):  # Another process was first.
            return
        if revision:
            lock_schema = SQL["lock_schema"].format(names=",".join(_table_names()))
            await transaction.execute(lock_schema, timeout=BULK_TIMEOUT_S)
        for script in sorted(MIGRATIONS.glob("[0-9]*/*.sql")):
            if int(script.parent.name) > revision:
                await transaction.execute(script.read_text(), timeout=BULK_TIMEOUT_S)
        await transaction.execute(SQL["stamp"].format(revision=HEAD))


def _table_names() -> list[str]:
    schema = "".join(file.read_text() for file in sorted(MIGRATIONS.glob("schema/*.sql")))
    return re.findall(r"^CREATE TABLE (\w+)", schema, re.MULTILINE)
