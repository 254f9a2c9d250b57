"""PostgreSQL refuses a row, runs out of space, keeps a statement waiting, or never comes back."""

import asyncio
import json
import signal
from contextlib import ExitStack

import asyncpg
import pytest

from tests.harness.postgres import migrated_database, temporary_postgres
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


def test_a_session_that_is_cut_off_in_the_middle_of_a_statement_loses_its_locks(quick_system):
    system = quick_system(nodes=0)
    with asyncio.Runner() as runner:
        name = {"application_name": "centercut"}
        stranded = runner.run(asyncpg.connect(system.database_url, server_settings=name))
        runner.run(stranded.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2s'"))
        runner.run(stranded.execute("LOCK online_services IN SHARE MODE"))
        runner.run(stranded.prepare("SELECT 1"))

        def is_stored():
            return system.request(
                "PUT", "/online-services/other", json={"url": "http://localhost/"}
            ).is_success

        until(is_stored, timeout=25, progress=None)
        stranded.terminate()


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
