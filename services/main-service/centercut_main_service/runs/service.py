"""The loops that move runs on in each main-service replica."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI

from centercut_main_service.runs import transitions
from centercut_main_service.runs.coordinator import Coordinator
from centercut_main_service.runs.handing_over import hand_over_to_steps
from centercut_main_service.runs.jobs import follow_acceptances
from centercut_main_service.runs.launching.launcher import Launcher
from centercut_main_service.runs.schedules import start_due_times
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import BULK_TIMEOUT_S, load_queries
from centercut_shared.platform.lease import Lease
from centercut_shared.platform.loops import in_background, repeat
from centercut_shared.platform.runtime import Runtime, peer_client

SQL = load_queries(__file__)
POLL_S = 0.2
UNWOKEN_S = 60


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime, lease: Lease) -> AsyncIterator[None]:
    coordinator = app.state.runs = Coordinator(runtime.db, runtime.work_settled, runtime.settings.time_zone)
    launcher = Launcher(runtime, coordinator, lease)
    client = peer_client(runtime.settings, timeout_s=BULK_TIMEOUT_S)
    try:
        async with (
            client,
            in_background(
                repeat(
                    partial(hand_over_to_steps, coordinator, client), UNWOKEN_S, coordinator.wake_handing_over
                ),
                repeat(partial(wake_loops, coordinator, launcher), POLL_S),
                repeat(launcher.look, UNWOKEN_S, coordinator.wake_launcher),
                repeat(partial(follow_acceptances, coordinator), UNWOKEN_S, coordinator.wake_follower),
                repeat(partial(start_due_times, coordinator), UNWOKEN_S, coordinator.wake_scheduler),
                repeat(partial(end_overdue_steps, coordinator), UNWOKEN_S, coordinator.wake_timekeeper),
            ),
        ):
            yield
            await launcher.wind_up()
    finally:
        await launcher.let_go()


async def wake_loops(coordinator: Coordinator, launcher: Launcher) -> None:
    """Wakes the loops that have a run to look after. This is the one query of an idle replica."""
    outlook = await coordinator.db.fetchrow(SQL["outlook"])
    assert outlook is not None
    if outlook["has_jobs"]:
        coordinator.wake_follower.set()
    # Another replica may have ended the run of a script that still goes on here.
    if outlook["has_batch_jobs"] or launcher.is_watching:
        coordinator.wake_launcher.set()
    if outlook["has_unbound_steps"]:
        coordinator.wake_handing_over.set()
    if outlook["has_due_times"]:
        coordinator.wake_scheduler.set()
    if outlook["has_timeouts"]:
        coordinator.wake_timekeeper.set()


async def end_overdue_steps(coordinator: Coordinator) -> None:
    if not await coordinator.db.fetch(SQL["overdue"]):
        return
    async with coordinator.change() as transaction:
        for run in await transaction.fetch(SQL["overdue"]):
            reason = f"{run['target']} timed out after {run['timeout_s']:g} s."
            await transitions.ask_to_end(transaction, run["id"], "timed_out", reason, ENGINE)
