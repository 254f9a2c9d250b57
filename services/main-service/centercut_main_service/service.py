import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import APIRouter, FastAPI

from centercut_main_service import routes
from centercut_main_service.chores.automatic_execution import execute_automatically
from centercut_main_service.chores.due_rounds import create_due_rounds
from centercut_main_service.chores.rescue import rescue
from centercut_main_service.driver.directory import Directory
from centercut_main_service.driver.engine import Engine
from centercut_main_service.runs import service as runs
from centercut_shared.lease import hold_lease
from centercut_shared.loops import in_background, repeat
from centercut_shared.peers import peer_client
from centercut_shared.runtime import Runtime, Service

router = APIRouter()
router.include_router(routes.router)
router.include_router(runs.router)


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    settings, db = runtime.settings, runtime.db
    async with (
        hold_lease(settings, f"main-service@{socket.gethostname()}") as lease,
        peer_client(settings, timeout_s=2) as client,
    ):
        engine = Engine(runtime, lease, Directory(client, lease))
        try:
            async with (
                in_background(
                    repeat(engine.adopt, 0.05),
                    repeat(engine.follow_nodes, 0.5),
                    repeat(partial(rescue, db, settings.lease_s), 0.5),
                    repeat(partial(create_due_rounds, db), 0.5),
                    repeat(partial(execute_automatically, db, settings.time_zone), 0.5),
                ),
                runs.lifespan(app, runtime, lease),
            ):
                yield
        finally:
            await engine.close()


service = Service("main-service", router, lifespan)
