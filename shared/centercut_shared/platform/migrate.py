"""Brings the schema up to date; any number of processes may try at once."""

import asyncio
import logging
import re
import runpy
from functools import partial
from pathlib import Path

import asyncpg

from centercut_shared.platform.database import (
    BULK_TIMEOUT_S,
    Connection,
    Database,
    Queryable,
    load_queries,
)
from centercut_shared.platform.loops import pause_start, wait_for_database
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
    """This release cannot run on the database, and waiting will not change that."""


class OldReleaseAtWork(Exception):
    """Processes are running that would not work on the new schema."""


async def migrate_when_possible(settings: Settings, stop: asyncio.Event) -> None:
    """Migrates at a process's start, and waits for whatever is in the way."""
    async with Database(settings, size=1) as db:
        await wait_for_database(partial(_migrate_in_turn, db, settings.lease_s, stop), stop)
        if settings.restored:
            await wait_for_database(partial(declare_restored, db, settings.restored), stop)


async def _migrate_in_turn(db: Database, lease_s: float, stop: asyncio.Event) -> None:
    """Migrates once no long transaction and no old release is in the way."""
    while True:
        try:
            await migrate(db, lease_s)
            return
        except _LOCKED_OUT as error:
            log.warning("the migration waits for a long transaction", extra={"error": str(error)})
        except OldReleaseAtWork as error:
            log.warning(
                "the migration waits until you stop the processes that are more than one release old",
                extra={"processes": str(error)},
            )
        await pause_start(1, stop)


async def migrate(db: Database, lease_s: float = 10) -> None:
    """Upgrades an older schema. The next release's is left as it is: in a rolling upgrade, both run on it.

    A process counts as running until `lease_s` after its last heartbeat.
    """
    if (encoding := await db.fetchval("SHOW server_encoding")) != "UTF8":
        raise UnfitDatabase(f"The database's encoding is {encoding}; it must be UTF8 to hold any reply.")
    revision = await _revision(db)
    if revision < int(HEAD):
        await _upgrade(db, lease_s)
    elif revision > int(HEAD) + 1:
        raise UnfitDatabase(
            f"A newer centercut has upgraded this database to schema {revision:04}, and this one runs on "
            f"{int(HEAD) + 1:04} at most. Install the newer release."
        )


async def _revision(db: Queryable) -> int:
    if not await db.fetchval(SQL["is_stamped"]):
        return 0
    return int(await db.fetchval("SELECT version_num FROM alembic_version"))


async def _upgrade(db: Database, lease_s: float) -> None:
    """Applies the migrations that the database lacks, in one transaction."""
    async with db.transaction(idle_s=60, is_witnessed=False) as transaction:
        await transaction.execute(_LOCK, timeout=BULK_TIMEOUT_S)
        revision = await _revision(transaction)
        if revision >= int(HEAD):  # Another process was first.
            return
        if revision:
            if names := await transaction.fetchval(SQL["too_old"], int(HEAD) - 1, lease_s):
                raise OldReleaseAtWork(names)
            lock_schema = SQL["lock_schema"].format(names=",".join(_tables_and_views()))
            await transaction.execute(lock_schema, timeout=BULK_TIMEOUT_S)
        for step in sorted([*MIGRATIONS.glob("[0-9]*/*.sql"), *MIGRATIONS.glob("[0-9]*/*.py")]):
            if int(step.parent.name) > revision:
                await _apply(transaction, step)
        await transaction.execute(SQL["stamp"].format(revision=HEAD))


async def _apply(transaction: Connection, step: Path) -> None:
    """A step is an SQL script, or a Python file that defines `apply`."""
    if step.suffix == ".sql":
        await transaction.execute(step.read_text(), timeout=BULK_TIMEOUT_S)
    else:
        await runpy.run_path(str(step))["apply"](transaction)


def _tables_and_views() -> list[str]:
    schema = "".join(file.read_text() for file in sorted(MIGRATIONS.glob("schema/*.sql")))
    return re.findall(r"^CREATE (?:TABLE|VIEW) (\w+)", schema, re.MULTILINE)
