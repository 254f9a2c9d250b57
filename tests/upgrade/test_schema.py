"""The readable schema says what the migrations make, and a released migration never changes."""

import asyncio
import difflib
import re
import subprocess
import sys

import asyncpg
import pytest

from centercut_cli.local.postgres import find_programs
from centercut_shared.platform.migrate import MIGRATIONS
from tests.harness.postgres import migrated_database, new_database
from tests.upgrade.released import CHECKOUT, RELEASES, unpack


async def run_readable_schema(url):
    connection = await asyncpg.connect(url)
    for script in sorted((MIGRATIONS / "schema").glob("*.sql")):
        await connection.execute(script.read_text())
    await connection.close()


def schema_of(url):
    command = [find_programs() / "pg_dump", "--schema-only", "--exclude-table=alembic_version", url]
    lines = subprocess.check_output(command, text=True).splitlines()
    # psql's \restrict lines hold a random key.
    return [line for line in lines if line and not line.startswith(("--", "\\"))]


def test_the_readable_schema_is_what_the_migrations_make(postgres):
    asyncio.run(run_readable_schema(url := new_database(postgres)))
    migrated, readable = schema_of(migrated_database(postgres)), schema_of(url)
    assert "CREATE TABLE public.outcomes (" in migrated
    difference = "\n".join(difflib.unified_diff(migrated, readable, "migrations", "schema/", lineterm=""))
    assert not difference, difference


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_a_released_migration_is_unchanged(tmp_path, release):
    def steps(folder):
        return {file.name: file.read_text() for file in folder.glob(f"{release.schema}/*.*")}

    path = MIGRATIONS.relative_to(CHECKOUT)
    unpack(tmp_path, path, release=release)
    assert steps(MIGRATIONS) == steps(tmp_path / path) != {}


def test_a_python_step_imports_nothing_that_may_change():
    steps = "".join(file.read_text() for file in MIGRATIONS.glob("[0-9]*/*.py"))
    imported = re.findall(r"^\s*(?:from|import) (\w+)", steps, re.MULTILINE)
    assert imported
    assert set(imported) <= sys.stdlib_module_names
