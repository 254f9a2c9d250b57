"""A real PostgreSQL that does nothing unasked, with a schema that reads the virtual clock."""

import asyncio
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from centercut_shared.platform.database import Database
from centercut_shared.platform.migrate import migrate
from centercut_shared.platform.settings import Settings
from tests.harness.postgres import new_database, temporary_postgres
from tests.simulation.backend import Backend

_HERE = Path(__file__).parent


@dataclass
class Cluster:
    # Of the database that each run gets a copy of.
    template_url: str
    clocks: Path

    def connect(self, database):
        return Backend(f"{self.template_url.rpartition('/')[0]}/{database}", self.clocks)

    def copy(self, database, source=None):
        self.drop(database)
        self._execute(f"CREATE DATABASE {database} TEMPLATE {source or self.template_url.rpartition('/')[2]}")

    def drop(self, database):
        self._execute(f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")

    def _execute(self, text):
        with closing(self.connect("postgres")) as backend:
            backend.execute(text)


@contextmanager
def simulated_cluster():
    with tempfile.TemporaryDirectory(prefix="centercut-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "hba").write_text("host all all 127.0.0.1/32 password\n")
        (folder / "hba").chmod(0o644)
        settings = {
            "hba_file": f"'{folder}/hba'",
            "simulated.clocks": f"'{folder}/'",
            "search_path": "'public, simulated, pg_catalog'",
            # These go by the real clock. New statistics would change plans, and with them the order of rows.
            "autovacuum": "off",
            "deadlock_timeout": "'1d'",
            "fsync": "off",
            "full_page_writes": "off",
            "jit": "off",
        }
        with temporary_postgres(**settings) as postgres:
            url = new_database(postgres)
            with closing(Backend(url, folder)) as backend:
                backend.execute((_HERE / "clock.sql").read_text())
                backend.execute((_HERE / "standby.sql").read_text())
                asyncio.run(_migrate(url))
                backend.execute((_HERE / "history.sql").read_text())
            yield Cluster(url, folder)


async def _migrate(url):
    settings = Settings(database_url=url, token="unused")
    async with Database(settings, size=1) as db:
        await migrate(db)
