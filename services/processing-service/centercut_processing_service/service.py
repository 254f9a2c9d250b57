import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import msgspec
from fastapi import APIRouter, FastAPI, Request, Response

from centercut_processing_service.call.probe import Prober
from centercut_processing_service.heartbeats import Heartbeats
from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.chunk import Chunk
from centercut_processing_service.walk.executions import LocalExecutions
from centercut_processing_service.walk.follow_up import FollowUps
from centercut_processing_service.walk.giving_up import GivingUp
from centercut_processing_service.walk.journal_writer import JournalWriter
from centercut_shared.contracts.chunk import ChunkOrder, ChunkReport, FollowUpOrder, Halt
from centercut_shared.contracts.node import Check
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.pace import Terms
from centercut_shared.contracts.problems import Invalid, NotUnderstood
from centercut_shared.formats import exact_json
from centercut_shared.platform.access import Internal
from centercut_shared.platform.database import Database
from centercut_shared.platform.lease import hold_lease
from centercut_shared.platform.loops import (
    in_background,
    pauses_at_start,
    repeat,
    wait_for,
    wait_for_database,
)
from centercut_shared.platform.runtime import Runtime, Service, peer_client
from centercut_shared.platform.testimony import wait_until_known

router = APIRouter(prefix="/chunks", tags=["internal"])
_JOURNAL_TIMEOUT_S = 5
Message = TypeVar("Message")


@dataclass
class Worker:
    db: Database
    journal: JournalWriter
    executions: LocalExecutions
    giving_up: GivingUp

    async def process(self, order: ChunkOrder) -> ChunkReport:
        try:
            async with self.giving_up.scope(order) as watch, self.executions.enter(order) as execution:
                watch(chunk := Chunk(self.db, self.journal, execution, order))
                # A task of its own, or each record's awaits would pass through the whole ASGI stack.
                report = await asyncio.create_task(chunk.run())
        except Interrupted as interruption:
            report = ChunkReport(order.turn, order.cursor, order.remaining)
            interruption.write_into(report)
        report.readings = self.executions.take_readings(order.execution_id, order.starts)
        return report


@router.post("")
async def process_chunk(_: Internal, request: Request) -> Response:
    """For main-service only. Answers when the chunk is done and its lane is free again."""
    worker: Worker = request.app.state.worker
    report = await worker.process(await _read(request, ChunkOrder))
    return Response(msgspec.json.encode(report), media_type="application/json")


@router.post("/terms")
async def exchange_terms(_: Internal, request: Request) -> Response:
    """For main-service only. Takes the pace of some executions, and answers with what it has measured."""
    worker: Worker = request.app.state.worker
    readings = []
    for terms in await _read(request, list[Terms]):
        worker.executions.accept(terms)
        readings.append(worker.executions.take_readings(terms.execution_id, terms.starts))
    return Response(msgspec.json.encode(readings), media_type="application/json")


@router.post("/halt", status_code=204)
async def halt_chunks(_: Internal, request: Request) -> None:
    """For main-service only."""
    worker: Worker = request.app.state.worker
    halt = await _read(request, Halt)
    worker.executions.halt(halt.execution_id, halt.before_revision)


@router.post("/follow-up")
async def follow_up(_: Internal, request: Request) -> Response:
    """For main-service only. Answers when the results that the order brought are stored."""
    follow_ups: FollowUps = request.app.state.follow_ups
    report = await follow_ups.process(await _read(request, FollowUpOrder))
    return Response(msgspec.json.encode(report), media_type="application/json")


@router.post("/probe")
async def probe_online_service(_: Internal, request: Request) -> list[Check]:
    """For main-service only. The body is a stored online service."""
    try:
        service = OnlineService.to_act_on(exact_json.loads(await request.body()))
    except (ValueError, NotUnderstood) as error:
        raise Invalid(str(error)) from None
    return await Prober(service).run()


async def _read(request: Request, kind: type[Message]) -> Message:
    try:
        return msgspec.json.decode(await request.body(), type=kind)
    except msgspec.DecodeError as error:
        raise Invalid(str(error)) from None


async def _keep_registered(heartbeats: Heartbeats, runtime: Runtime) -> None:
    pauses = pauses_at_start(0.2)
    while not runtime.draining.is_set():
        await heartbeats.beat()
        pause_s = runtime.settings.lease_s / 5 if heartbeats.is_registered else next(pauses)
        await wait_for(runtime.draining, pause_s)
    await heartbeats.beat()


def _schedule_as_batch_work() -> None:
    """Otherwise the HTTP client's thread preempts the event loop for each request, instead of taking
    many at a time; that costs a quarter of the rate. Threads that start later inherit the policy.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # A sandbox may forbid it.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    settings = runtime.settings
    assert settings.node_name is not None
    _schedule_as_batch_work()
    await wait_for_database(partial(wait_until_known, runtime.db, settings.lease_s), runtime.draining)
    async with (
        hold_lease(settings, settings.node_name, runtime.draining) as lease,
        Database(settings, size=1, timeout_s=_JOURNAL_TIMEOUT_S, witness=runtime.db.witness) as journal_db,
        peer_client(settings) as server_mgmt,
    ):
        journal = JournalWriter(journal_db, lease, settings.node_name)
        executions = LocalExecutions(runtime.db, runtime.draining)
        heartbeats = Heartbeats(runtime, lease, server_mgmt)
        giving_up = GivingUp(journal, settings.node_grace_s)
        app.state.worker = Worker(runtime.db, journal, executions, giving_up)
        follow_ups = app.state.follow_ups = FollowUps(runtime.db, settings.node_name, runtime.draining)
        runtime.ready_checks.append(heartbeats.check_ready)
        async with in_background(
            journal.run(),
            _keep_registered(heartbeats, runtime),
            executions.halt_all_on_drain(),
            giving_up.watch_drain(runtime.draining),
            repeat(executions.follow_database, 0.25),
            repeat(executions.forget_idle, 10),
            repeat(follow_ups.forget_idle, 10),
        ):
            yield


service = Service("processing-service", [router], lifespan)
