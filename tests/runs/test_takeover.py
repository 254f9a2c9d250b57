"""Replicas in this process: what one picks up from another, and what an idle one asks the database."""

import asyncio
from contextlib import asynccontextmanager

from fastapi import FastAPI

from centercut_main_service.runs import service, steering
from centercut_main_service.runs.launching.launch import BatchKind, Result
from centercut_main_service.runs.launching.launcher import KINDS
from centercut_main_service.runs.transitions import SUCCEEDED, NewRun
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import Database
from centercut_shared.platform.lease import hold_lease
from centercut_shared.platform.migrate import migrate
from centercut_shared.platform.runtime import Runtime
from centercut_shared.platform.settings import Settings
from tests.harness.postgres import new_database


@asynccontextmanager
async def replica(settings, db):
    app, runtime = FastAPI(), Runtime(settings, db)
    async with (
        hold_lease(settings, "replica", runtime.draining) as lease,
        service.lifespan(app, runtime, lease),
    ):
        yield app.state.runs
    await db.execute("DELETE FROM owners WHERE id = $1", lease.owner_id)


async def test_a_new_replica_picks_up_work_that_outlived_the_old_one(postgres, monkeypatch):
    settings = Settings(database_url=await asyncio.to_thread(new_database, postgres), token="root")
    launches, work_done = asyncio.Queue(), asyncio.Event()

    async def perform(launch):
        launches.put_nowait(launch)
        await work_done.wait()
        return Result(SUCCEEDED, exit_code=0)

    monkeypatch.setitem(KINDS, "kubernetes", BatchKind(perform, outlives_replica=True))
    async with asyncio.timeout(60), Database(settings, size=2) as db:
        await migrate(db)
        await db.execute(
            "INSERT INTO batch_jobs (id, spec) VALUES ('pod', $1)", {"kind": "kubernetes", "image": "i"}
        )
        async with replica(settings, db) as coordinator:
            async with coordinator.change() as transaction:
                await steering.start(
                    transaction, NewRun("batch:pod", "request"), Condition(), settings.today()
                )
            first = await launches.get()
        assert not first.stop.is_set()
        assert await db.fetchval("SELECT count(*) FROM tokens") == 1

        async with replica(settings, db):
            second = await launches.get()
            work_done.set()
            while (status := await db.fetchval("SELECT status FROM runs")) == "running":
                await asyncio.sleep(0.05)
        assert (status, await db.fetchval("SELECT count(*) FROM tokens")) == ("succeeded", 0)
    assert (first.token is None, second.token is None) == (False, True)
    assert (second.run_id, second.attempt, launches.empty()) == (first.run_id, first.attempt, True)


async def test_an_idle_replica_repeats_one_query(postgres, monkeypatch):
    settings = Settings(database_url=await asyncio.to_thread(new_database, postgres), token="root")
    asked = asyncio.Queue()

    def noting(method):
        def call(query, *arguments, **options):
            asked.put_nowait(query)
            return method(query, *arguments, **options)

        return call

    async with asyncio.timeout(60), Database(settings, size=2) as db:
        await migrate(db)
        for name in ("execute", "fetch", "fetchrow", "fetchval"):
            monkeypatch.setattr(db, name, noting(getattr(db, name)))
        async with replica(settings, db):
            queries = [await asked.get() for _ in range(14)]
    # At the start, each of the five loops looks once, and the launcher needs two queries for that.
    assert queries.count(service.SQL["outlook"]) >= len(queries) - 6
