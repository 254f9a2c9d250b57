"""PostgreSQL refuses a row, runs out of space, keeps a statement waiting, or never comes back."""

import asyncio
import json
import signal
from contextlib import ExitStack, asynccontextmanager, nullcontext
from urllib.parse import urlsplit

import asyncpg
import pytest

from centercut_cli.local.ports import is_free
from centercut_shared.platform import stalls
from centercut_shared.platform.database import Database
from centercut_shared.platform.loops import in_background
from centercut_shared.platform.settings import Settings
from tests.faults.test_database import pgbouncer
from tests.harness.postgres import migrated_database, new_database, sql, temporary_postgres
from tests.harness.receiver import Receiver, numbered
from tests.harness.small_disk import CannotMount, small_disk
from tests.harness.waiting import until


def reason_of(system, execution_id):
    return system.execution(execution_id)["reason"] or ""


def test_a_refused_row_ends_its_execution_alone(new_system, receiver, under_way, finish):
    system = new_system(nodes=1)
    execution_id = under_way(system)
    refused = f"execution_id = {execution_id} AND seq = 300"
    system.sql(f"ALTER TABLE outcomes ADD CONSTRAINT in_the_way CHECK (NOT ({refused}))")
    receiver.delay = 0

    execution = system.wait(execution_id)
    assert execution["status"] == "abnormal_termination"
    assert "record 300 (CheckViolationError, in_the_way)" in execution["reason"]
    with Receiver() as other:
        assert system.run(system.define(other.url), numbered(50))["status"] == "processing_completed"
    skip = {"state": "failed", "records": [300]}
    for action, body in (("resume", None), ("cancel", None), ("resolve", skip)):
        assert "in_the_way" in system.post(f"/executions/{execution_id}/{action}", body, expect=409)["detail"]

    system.sql("ALTER TABLE outcomes DROP CONSTRAINT in_the_way")
    system.post(f"/executions/{execution_id}/resume")
    assert finish(system, execution_id) == []


@pytest.fixture
def disk():
    with ExitStack() as stack:
        try:
            yield stack.enter_context(small_disk(200))
        except CannotMount as error:
            pytest.skip(str(error))


def test_a_run_says_that_the_disk_is_full_and_goes_on_with_space(
    disk, new_system, receiver, under_way, finish
):
    with temporary_postgres(disk.folder) as postgres:
        system = new_system(migrated_database(postgres), nodes=1)
        execution_id = under_way(system)
        system.sql("SELECT pg_switch_wal()")  # Or the log might need a new file first, and end the server.
        system.sql("CHECKPOINT")
        disk.fill()
        receiver.delay = 0

        until(lambda: "disk is full" in reason_of(system, execution_id))
        job_id = system.execution(execution_id)["job_id"]
        upload = {"content": "n,key\n" + "".join(f"{n},x\n" for n in range(10_000, 12_000))}
        answer = system.post(
            f"/jobs/{job_id}/acceptances", **upload, headers={"Content-Type": "text/csv"}, expect=503
        )
        assert "disk is full" in answer["detail"]
        assert system.execution(execution_id)["status"] == "running"

        receiver.delay = 0.05
        disk.free()
        until(lambda: system.execution(execution_id)["reason"] is None)
        assert system.execution(execution_id)["status"] == "running"
        assert finish(system, execution_id) == []


def test_a_node_that_starts_while_the_disk_is_full_waits_for_space(disk, new_system):
    with temporary_postgres(disk.folder) as postgres:
        system = new_system(migrated_database(postgres), nodes=0)
        system.sql("SELECT pg_switch_wal()")
        system.sql("CHECKPOINT")
        # Each new connection then has to write this cache, as it has to after a change to the catalogue.
        disk.fill()
        while caches := list(disk.folder.rglob("pg_internal.init")):
            for cache in caches:
                cache.unlink()
            disk.fill()
        node = system.spawn("node", "processing-service")

        until(lambda: not node.is_ready() and "could not write init file" in node.log.read_text())
        disk.free()
        node.wait_ready()


def test_a_wait_for_a_lock_names_the_session_that_holds_it(new_system, under_way, finish):
    system = new_system(nodes=1)
    execution_id = under_way(system)
    with asyncio.Runner() as runner:
        report = runner.run(
            asyncpg.connect(system.database_url, server_settings={"application_name": "psql"})
        )
        runner.run(report.execute("BEGIN; LOCK outcomes, online_services IN SHARE MODE"))
        cause = f"waits for a lock that session {report.get_server_pid()} (psql) holds"

        assert (
            cause in system.put("/online-services/other", {"url": "http://localhost/"}, expect=503)["detail"]
        )
        until(lambda: cause in reason_of(system, execution_id))
        runner.run(report.close())

    until(lambda: system.execution(execution_id)["reason"] is None)
    assert finish(system, execution_id) == []


def test_a_replica_ends_a_session_that_was_cut_off_in_a_statement_and_keeps_it_from_starting(quick_system):
    system = quick_system(nodes=0, control=["server-mgmt"])
    with asyncio.Runner() as runner:
        name = {"application_name": "centercut"}
        stranded = runner.run(asyncpg.connect(system.database_url, server_settings=name))
        runner.run(stranded.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2s'"))
        runner.run(stranded.execute("LOCK owners IN SHARE MODE"))
        runner.run(stranded.prepare("SELECT 1"))

        system.spawn("replica", "main-service").wait_ready()
        stranded.terminate()


@asynccontextmanager
async def awaited_session(url, direct_url):
    """Gives a session that holds another up, and a pass of `end_stranded_sessions` for once it is silent."""
    options = {"server_settings": {"application_name": "centercut"}, "statement_cache_size": 0}
    holder, waiter = await asyncpg.connect(url, **options), await asyncpg.connect(direct_url)
    lock = "SELECT pg_advisory_xact_lock(1)"
    await holder.execute(f"BEGIN; {lock}")
    is_silent = f"""
        SELECT FROM pg_stat_activity
        WHERE wait_event = 'ClientRead' AND query LIKE $1
          AND pid = ANY(pg_blocking_pids({waiter.get_server_pid()}))
    """

    async def sweep(*, after):
        await asyncio.to_thread(until, lambda: sql(direct_url, is_silent, f"%{after}%"))
        await stalls.end_stranded_sessions(db)

    settings = Settings(database_url=url, token="unused", prepared_statements=False)
    async with Database(settings, size=1) as db, in_background(waiter.execute(lock)) as (waiting,):
        try:
            yield holder, sweep
        finally:
            holder.terminate()
            await waiting
    await waiter.close()


@pytest.mark.parametrize("through", [nullcontext, pgbouncer])
async def test_only_a_session_of_centercut_that_is_silent_within_a_statement_is_ended(
    postgres, monkeypatch, through
):
    monkeypatch.setattr(stalls, "_STRANDED_S", 0)
    direct_url = await asyncio.to_thread(new_database, postgres)
    with through(direct_url) as url:
        until(lambda: not is_free(urlsplit(url).port))
        async with awaited_session(url, direct_url) as (holder, sweep):

            async def slow_rows():
                yield b"1\n"
                await sweep(after="COPY")

            await holder.execute("CREATE TABLE uploaded (n integer)")
            await sweep(after="CREATE TABLE")
            await holder.copy_to_table("uploaded", source=slow_rows())
            await holder.execute("SET LOCAL application_name = 'psql'")
            await holder.prepare("SELECT 1")
            await sweep(after="SELECT 1")
            await holder.execute("SET LOCAL application_name = 'centercut'")

            await holder.prepare("SELECT 2")
            await sweep(after="SELECT 2")
            await asyncio.to_thread(until, holder.is_closed)


async def test_a_role_that_may_not_end_a_session_names_it_instead(postgres, monkeypatch, caplog):
    monkeypatch.setattr(stalls, "_STRANDED_S", 0)
    direct_url = await asyncio.to_thread(new_database, postgres)
    address = urlsplit(direct_url)
    role = address.path[1:]
    for statement in (
        f"CREATE ROLE {role} LOGIN PASSWORD '{address.password}'",
        "REVOKE EXECUTE ON FUNCTION pg_terminate_backend FROM PUBLIC",
    ):
        await asyncio.to_thread(sql, direct_url, statement)

    url = direct_url.replace(f"//{address.username}:", f"//{role}:")
    async with awaited_session(url, url) as (holder, sweep):
        await sweep(after="BEGIN")
        await holder.prepare("SELECT 1")
        await sweep(after="SELECT 1")

        named = [line.session for line in caplog.records if "may not end" in line.message]
        assert named == [holder.get_server_pid()]


def test_a_node_that_cannot_store_its_outcomes_logs_them_and_ends(new_system, receiver, under_way):
    with temporary_postgres(fsync="off") as postgres:
        env = {"CENTERCUT_LEASE_S": "2", "CENTERCUT_NODE_GRACE_S": "3"}
        system = new_system(migrated_database(postgres), nodes=1, env=env)
        under_way(system)
        receiver.hold()
        until(lambda: receiver.held == 8 == receiver.in_flight)
        unanswered = {call.n for call in receiver.calls} - set(receiver.numbers())
        postgres.stop(signal.SIGQUIT)
        receiver.release()
        system.nodes[0].terminate()

    lines = [json.loads(line) for line in system.nodes[0].log.read_text().splitlines()]
    logged = {line["seq"]: line["state"] for line in lines if line["message"] == "outcome may not be stored"}
    assert logged == dict.fromkeys(unanswered, "succeeded")
