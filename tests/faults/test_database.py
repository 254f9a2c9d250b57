"""PostgreSQL stops, crashes, vanishes behind a proxy, sits behind PgBouncer, or is set up unusually."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import pytest

from centercut_cli.local.ports import is_free
from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from tests.harness.postgres import migrated_database, sql, temporary_postgres
from tests.harness.proxy import Proxy
from tests.harness.receiver import numbered
from tests.harness.waiting import free_port, until


def test_answers_that_come_during_an_outage_are_stored(quick_system, receiver, under_way, finish):
    with temporary_postgres() as postgres:
        system = quick_system(migrated_database(postgres))
        execution_id = under_way(system, threads=20)
        receiver.hold()
        receiver.delay = 0
        until(lambda: receiver.held == 20)
        postgres.stop()
        calls = len(receiver.calls)
        receiver.release()
        time.sleep(18)  # Six leases, as a minute is by default.

        assert len(receiver.calls) == len(receiver.applied) == calls
        assert system.api.get(f"/executions/{execution_id}").status_code == 503
        postgres.start()
        until(lambda: system.api.get(f"/executions/{execution_id}").is_success)
        assert finish(system, execution_id) == []


def test_a_crash_loses_no_mark_even_where_commits_are_asynchronous(quick_system, receiver, under_way, finish):
    with temporary_postgres() as postgres:
        sql(postgres.url, "ALTER ROLE centercut SET synchronous_commit = off")
        system = quick_system(migrated_database(postgres))
        execution_id = under_way(system)
        receiver.delay = 0.005
        until(lambda: len(receiver.calls) > 200)
        postgres.stop(signal.SIGQUIT)
        system.nodes[0].kill()
        postgres.start()
        until(lambda: system.api.get(f"/executions/{execution_id}").is_success)

        assert len(finish(system, execution_id)) <= 4


@pytest.mark.parametrize("answers_only", [False, True])
def test_black_holed_connections_are_replaced(
    postgres, quick_system, receiver, under_way, finish, answers_only
):
    with Proxy(migrated_database(postgres)) as proxy:
        system = quick_system(proxy.url)
        execution_id = under_way(system, records_per_call=5)
        proxy.black_hole(answers_only=answers_only)
        receiver.delay = 0
        until(lambda: len(receiver.applied) >= 800, timeout=90)
        until(lambda: system.api.get(f"/executions/{execution_id}").is_success)

        assert finish(system, execution_id) == []


async def test_a_process_whose_first_lease_times_out_waits_until_it_gets_one_or_is_stopped(quick_system):
    system = await asyncio.to_thread(quick_system, nodes=0, control=["server-mgmt"])
    blocker = await asyncpg.connect(system.database_url)
    await blocker.execute("BEGIN; LOCK TABLE owners")
    node = system.spawn("node", "processing-service")
    replica = system.spawn("replica", "main-service")
    stopped = system.spawn("stopped", "processing-service")
    for process in (node, replica, stopped):
        until(lambda one=process: not one.is_ready() and "waiting for the database" in one.log.read_text())

    stopped.terminate()
    await blocker.close()

    assert "Stopped while waiting for the database." in stopped.log.read_text()
    node.wait_ready()
    replica.wait_ready()


@contextmanager
def pgbouncer(database_url):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("PgBouncer is not installed")
    target, port = urlsplit(database_url), free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{target.username}" "{target.password}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={target.port}\n[pgbouncer]\npool_mode = transaction\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\ndefault_pool_size = 4\n"
            f"auth_type = scram-sha-256\nauth_file = {folder}/users\n"
        )
        as_user = ["-u", "nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([program, "-q", *as_user, folder / "ini"]) as process:
            try:
                yield database_url.replace(f":{target.port}/", f":{port}/")
            finally:
                process.kill()


def with_isolation(postgres, level):
    url = migrated_database(postgres)
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_isolation = '{level}'")
    return url


@pytest.mark.parametrize("level", ["read committed", "serializable"])
def test_behind_pgbouncer_in_transaction_mode(postgres, new_system, under_way, finish, level):
    with pgbouncer(with_isolation(postgres, level)) as url:
        system = new_system(url, env={"CENTERCUT_PREPARED_STATEMENTS": "false", "CENTERCUT_LEASE_S": "3"})
        execution_id = under_way(system, amount_field="n")
        system.nodes[0].kill()

        assert len(finish(system, execution_id)) <= 4
        assert system.get(f"/results/{execution_id}")["amounts"]["succeeded"] == "320400"
        assert '"ERROR"' not in system.logs()


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
@pytest.mark.parametrize("through", [nullcontext, pgbouncer])
def test_every_statement_is_read_committed_whatever_the_default(postgres, level, through):
    ask = "SELECT current_setting('transaction_isolation')"
    note = f"INSERT INTO audit_log (actor, action, target) SELECT 'me', 'ask', ({ask})"

    async def levels(url):
        settings = Settings(database_url=url, token="unused", prepared_statements=False)
        async with Database(settings, size=1) as db:
            found = [await db.fetchval(ask), *await db.fetchrow(ask), *(await db.fetch(ask))[0]]
            async with db.transaction() as transaction:
                await transaction.execute(note)
            async with db.connection() as connection:
                with pytest.raises(asyncpg.DivisionByZeroError):
                    await connection.execute("SELECT 1 / 0")
                await connection.execute(note)
        return found

    direct_url = with_isolation(postgres, level)
    with through(direct_url) as url:
        until(lambda: not is_free(urlsplit(url).port))
        assert asyncio.run(levels(url)) == ["read committed"] * 3
        assert sql(url, ask)[0][0] == level, "other clients keep their default"
    assert [target for (target,) in sql(direct_url, "SELECT target FROM audit_log")] == ["read committed"] * 2


def test_every_table_can_be_changed_while_it_is_published(postgres, new_system, receiver):
    url = migrated_database(postgres)
    sql(url, "CREATE PUBLICATION everything FOR ALL TABLES")
    tables = [name for (name,) in sql(url, "SELECT tablename FROM pg_publication_tables")]
    assert "tally_deltas" in tables
    for table in tables:
        sql(url, f"EXPLAIN DELETE FROM {table}")  # PostgreSQL asks for the identity before it runs anything.
    sql(url, "CREATE TABLE keyless (n integer)")
    with pytest.raises(asyncpg.ObjectNotInPrerequisiteStateError):
        sql(url, "EXPLAIN DELETE FROM keyless")

    system = new_system(url, nodes=1)
    assert system.run(system.define(receiver.url), numbered(20))["status"] == "processing_completed"


def test_a_database_that_cannot_hold_every_reply_is_refused(postgres, new_system):
    sql(postgres.url, "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")

    with pytest.raises(AssertionError, match="must be UTF8"):
        new_system(f"{postgres.url.rpartition('/')[0]}/latin", nodes=0, control=["server-mgmt"])
