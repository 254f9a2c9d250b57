import asyncio
import shutil
import signal
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import asyncpg

from centercut_cli.postgres import PrivatePostgres
from tests.harness.waiting import free_port


@contextmanager
def temporary_postgres():
    folder = Path(tempfile.mkdtemp(prefix="centercut-"))
    folder.chmod(0o755)
    postgres = PrivatePostgres(folder / "postgres", free_port())
    try:
        postgres.start()
        yield postgres
    finally:
        postgres.stop(signal.SIGQUIT)
        shutil.rmtree(folder, ignore_errors=True)


def sql(database_url, query, *args):
    async def fetch():
        connection = await asyncpg.connect(database_url)
        try:
            return await connection.fetch(query, *args)
        finally:
            await connection.close()

    return asyncio.run(fetch())


def new_database(postgres):
    name = f"test_{uuid.uuid4().hex}"
    sql(postgres.url, f"CREATE DATABASE {name}")
    return f"{postgres.url.rpartition('/')[0]}/{name}"
