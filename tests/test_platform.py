"""What every service has: probes, access control, logs, metrics and migrations."""

import asyncio
import json

import httpx
import pytest

from centercut_shared.platform import migrate
from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from tests.harness.postgres import new_database
from tests.harness.system import CONTROL, CommandLineSystem


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics"])
def test_probes_need_no_token(system, path):
    for process in system.processes:
        assert httpx.get(process.url + path).status_code == 200


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic x"}])
def test_all_else_needs_the_token(system, headers):
    for url in (f"{system.url}/nodes", f"{system.url}/unknown", f"{system.nodes[0].url}/chunks"):
        response = httpx.post(url, headers=headers)
        assert response.status_code == response.json()["status"] == 401
        assert response.headers["content-type"] == "application/problem+json"


def test_a_document_past_the_size_limit_is_refused(system):
    problem = system.call("PATCH", "/nodes/node-0", {"enabled": "x" * 2**21}, expect=413)
    assert problem["status"] == 413


def test_logs_are_json_lines(system):
    assert "started" in [json.loads(line)["message"] for line in system.logs().splitlines()]


def test_unknown_paths_add_no_metric_series(system):
    def series_after(paths):
        for path in paths:
            system.api.get(f"/nodes/{path}")
            system.api.get(f"/{path}")
        return system.api.get("/metrics").text.count('status="404"')

    assert series_after(["first"]) == series_after(f"path{n}" for n in range(200)) > 0


async def test_a_process_that_waited_for_another_to_create_the_schema_sees_it(postgres):
    settings = Settings(database_url=await asyncio.to_thread(new_database, postgres), token="unused")
    waiting = "SELECT true FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    async with Database(settings, size=2) as db:
        async with db.transaction(is_witnessed=False) as first:
            await first.execute(migrate._LOCK)
            second = asyncio.create_task(migrate.migrate(db))
            while not (second.done() or await first.fetchval(waiting)):
                await asyncio.sleep(0.01)
            await first.execute(migrate.SQL["stamp"].format(revision=migrate.HEAD))
        await second
        assert await db.fetchval("SELECT to_regclass('records')") is None


def test_services_started_at_once_on_an_empty_database_migrate_it_once(postgres, tmp_path):
    system = CommandLineSystem(new_database(postgres), tmp_path, nodes=0, control=["server-mgmt"])
    for service in CONTROL:
        system.spawn(service, service)
    with system:
        assert len(system.sql("SELECT * FROM alembic_version")) == 1
        assert '"ERROR"' not in system.logs()
