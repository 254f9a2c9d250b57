import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from fastapi import FastAPI

from centercut_main_service import probes, undoing
from centercut_main_service.driver.adopter import Adopter
from centercut_main_service.driver.node_directory import NodeDirectory
from centercut_main_service.executions import rounds, routes
from centercut_main_service.maintenance import (
    create_due_rounds,
    create_large_rounds,
    follow_the_clock,
    resume_settled,
)
from centercut_main_service.runs import jobs
from centercut_main_service.runs import routes as run_routes
from centercut_main_service.runs import service as runs
from centercut_main_service.waiting import answer_at_commit, looking_out
from centercut_shared.lifecycle import events
from centercut_shared.lifecycle.control import rescue_work
from centercut_shared.lifecycle.holds import check_for_loss
from centercut_shared.platform.database import UNREACHABLE
from centercut_shared.platform.lease import hold_lease
from centercut_shared.platform.loops import in_background, repeat, wait_for_database
from centercut_shared.platform.runtime import Runtime, Service, peer_client
from centercut_shared.platform.stalls import end_stranded_sessions
from centercut_shared.platform.testimony import wait_until_known

ROUTERS = (routes.router, run_routes.router, probes.router)


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    """Ends stranded sessions from the first moment, since the start itself may wait for their locks."""
    ending = repeat(partial(end_stranded_sessions, runtime.db), runtime.settings.lease_s / 2)
    async with in_background(ending), _at_work(app, runtime):
        yield


@asynccontextmanager
async def _at_work(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    settings, db = runtime.settings, runtime.db
    await wait_for_database(partial(wait_until_known, db, settings.lease_s), runtime.draining)
    async with (
        hold_lease(settings, f"main-service@{socket.gethostname()}", runtime.draining) as lease,
        peer_client(settings, timeout_s=2) as client,
    ):
        with suppress(*UNREACHABLE):  # So that the first call after a declared restore gets no 503.
            await check_for_loss(db, lease)
        adopter = Adopter(runtime, lease, NodeDirectory(client, lease))
        next_file, large_round = asyncio.Event(), asyncio.Event()
        with (
            undoing.listening(),
            jobs.listening(settings.time_zone),
            events.ROUND_ENDED.heard_by(partial(answer_at_commit, app)),
            events.STARTED.heard_by(events.waking(adopter.wake)),
            events.ROUND_ENDED.heard_by(events.waking(next_file, lambda job: job.auto_execution != "never")),
        ):
            try:
                async with (
                    in_background(
                        repeat(adopter.adopt, 0.25, adopter.wake),
                        repeat(adopter.follow_nodes, 0.5),
                        repeat(adopter.followers.survey, 0.5),
                        repeat(partial(rescue_work, db, settings.lease_s), 0.5),
                        repeat(partial(check_for_loss, db, lease), settings.lease_s / 10),
                        repeat(partial(create_due_rounds, db, large_round), 0.5),
                        *(
                            repeat(partial(create_large_rounds, db), runs.UNWOKEN_S, large_round)
                            for _ in range(rounds.LARGE_AT_ONCE)
                        ),
                        repeat(partial(follow_the_clock, db, settings.time_zone), 0.5, next_file),
                        repeat(partial(undoing.return_originals, db), 1),
                        repeat(partial(undoing.reinstate_originals, db), 1),
                        repeat(partial(resume_settled, db, settings.time_zone), 2),
                    ),
                    looking_out(app, runtime),
                    runs.lifespan(app, runtime, lease),
                ):
                    yield
            finally:
                await adopter.close()


service = Service("main-service", ROUTERS, lifespan)
