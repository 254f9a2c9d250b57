"""Brings the schema up to date; any number of processes may try at once."""

from pathlib import Path

import asyncpg

from centercut_shared.database import Database
from centercut_shared.settings import Settings

MIGRATIONS = Path(__file__).parent / "migrations"
HEAD = "0001"
_LOCK_KEY = 0x63656E7465726375


class UnfitDatabase(Exception):
    pass


async def migrate(settings: Settings, db: Database) -> None:
    if (encoding := await db.fetchval("SHOW server_encoding")) != "UTF8":
        raise UnfitDatabase(f"The database's encoding is {encoding}; it must be UTF8 to hold any reply.")
    try:
        revision = await db.fetchval("SELECT version_num FROM alembic_version")
    except asyncpg.UndefinedTableError:
        revision = None
    if revision is None or revision < HEAD:
        await _upgrade(settings)
    elif revision > HEAD:
        raise UnfitDatabase(f"The database has schema {revision}, but this centercut knows only {HEAD}.")


async def _upgrade(settings: Settings) -> None:
    # Imported here: most starts find nothing to do, and these take a third of a second.
    from alembic import command
    from alembic.config import Config

    from centercut_shared.orm import create_engine

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    engine = create_engine(settings, timeout_s=None)
    try:
        async with engine.begin() as connection:
            await connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})")
            config.attributes["connection"] = connection.sync_connection
            await connection.run_sync(lambda _: command.upgrade(config, "head"))
    finally:
        await engine.dispose()
