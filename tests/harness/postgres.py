import asyncio
import atexit
import hashlib
import hmac
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from base64 import b64encode
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from centercut_cli.local.postgres import PrivatePostgres, find_programs
from centercut_shared.platform.database import Database
from centercut_shared.platform.migrate import migrate
from centercut_shared.platform.settings import Settings
from tests.harness.waiting import free_port

_MIGRATED = "migrated"


def _new_folder(parent=None):
    folder = Path(tempfile.mkdtemp(prefix="centercut-", dir=parent))
    folder.chmod(0o755)
    return folder


async def _create_template(url):
    settings = Settings(database_url=url, token="unused")
    async with Database(settings, size=1) as db:
        await migrate(db)


def _make_signing_in_cheap(url):
    """The same password under SCRAM, with one round in place of 4,096 at each of the many connections."""
    salt = os.urandom(16)
    salted = hashlib.pbkdf2_hmac("sha256", urlsplit(url).password.encode(), salt, 1)
    client_key, server_key = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    parts = (b64encode(part).decode() for part in (salt, hashlib.sha256(client_key).digest(), server_key))
    sql(url, "ALTER ROLE centercut PASSWORD 'SCRAM-SHA-256$1:{}${}:{}'".format(*parts))


@cache
def _model_cluster():
    """Made once and then copied, since initdb and the migrations take over a second."""
    folder = _new_folder()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    postgres = PrivatePostgres(folder / "postgres", free_port())
    try:
        postgres.start()
        _make_signing_in_cheap(postgres.url)
        sql(postgres.url, f"CREATE DATABASE {_MIGRATED}")
        asyncio.run(_create_template(_url_of(postgres, _MIGRATED)))
    finally:
        postgres.stop()
    return postgres.folder


@contextmanager
def temporary_postgres(parent=None, **settings):
    folder = _new_folder(parent)
    postgres = PrivatePostgres(folder / "postgres", free_port())
    try:
        shutil.copytree(_model_cluster(), postgres.folder)
        with (postgres.folder / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = {value}\n" for name, value in settings.items())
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


def dump_of(database_url):
    return subprocess.check_output([find_programs() / "pg_dump", database_url], text=True)


def new_database(postgres, template="template1"):
    """An empty one."""
    name = f"test_{uuid.uuid4().hex}"
    sql(postgres.url, f"CREATE DATABASE {name} TEMPLATE {template}")
    return _url_of(postgres, name)


def migrated_database(postgres):
    """One that has the schema already, so that no process needs to load the migrations."""
    return new_database(postgres, _MIGRATED)


def _url_of(postgres, name):
    return f"{postgres.url.rpartition('/')[0]}/{name}"
