"""What runs add to main-service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI

from centercut_main_service.runs.coordinator import Coordinator
from centercut_main_service.runs.following import follow_acceptances
from centercut_main_service.runs.launching.launcher import Launcher
from centercut_main_service.runs.polling import wake_loops
from centercut_main_service.runs.timeouts import end_overdue_steps
from centercut_shared.platform.lease import Lease
from centercut_shared.platform.loops import in_background, repeat
from centercut_shared.platform.runtime import Runtime

POLL_S = 0.2
UNWOKEN_S = 60


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime, lease: Lease) -> AsyncIterator[None]:
    coordinator = app.state.runs = Coordinator(runtime.db, runtime.work_settled)
    launcher = Launcher(runtime, coordinator, lease)
    try:
        async with in_background(
            repeat(partial(wake_loops, coordinator, launcher), POLL_S),
            repeat(launcher.look, UNWOKEN_S, coordinator.wake_launcher),
            repeat(partial(follow_acceptances, coordinator), UNWOKEN_S, coordinator.wake_follower),
            repeat(partial(end_overdue_steps, coordinator), UNWOKEN_S, coordinator.wake_timekeeper),
        ):
            yield
            await launcher.wind_up()
    finally:
        await launcher.let_go()
