"""Adopts the running executions that nobody drives, and keeps a driver on each."""

import asyncio
import logging
import time
from contextlib import suppress

from asyncpg import Record

from centercut_main_service.driver import between_walks
from centercut_main_service.driver.chunk_calls import NodeLine
from centercut_main_service.driver.driver import Driver
from centercut_main_service.driver.following import Followers
from centercut_main_service.driver.lane_queue import NotTheOwner
from centercut_main_service.driver.lookout import Lookout
from centercut_main_service.driver.node_directory import NodeDirectory
from centercut_shared.contracts.execution import Reason, ReasonCode, Status
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.lifecycle import control, moves
from centercut_shared.platform import tracing
from centercut_shared.platform.database import UNREACHABLE, load_queries
from centercut_shared.platform.lease import Lease
from centercut_shared.platform.loops import cancel, in_background
from centercut_shared.platform.runtime import Runtime

log = logging.getLogger(__name__)
SQL = load_queries(__file__)

_RETRY_AFTER_S = 0.5
_IDLE_REFRESH_S = 2
_MOST_FAULTS = 5
_TOLD_AT_END = ("status", "total", "succeeded", "failed", "in_doubt")
_NEEDS_NEWER_REPLICA = Reason(
    ReasonCode.WAITING_FOR_UPGRADE, "waiting for a main-service replica of the newer release that started it"
)
_REPEATED_ERRORS = Reason(ReasonCode.INTERNAL_ERROR, "repeated errors; see main-service's log")


class Adopter:
    def __init__(self, runtime: Runtime, lease: Lease, directory: NodeDirectory) -> None:
        self._runtime = runtime
        self._lease = lease
        self._directory = directory
        self._line = NodeLine(runtime.settings)
        self._lookout = Lookout(runtime.db)
        self.followers = Followers(runtime, lease, directory, self._line)
        self._followed_at = 0.0
        self._drivers: dict[int, asyncio.Task[None]] = {}
        self.wake = asyncio.Event()

    async def adopt(self) -> None:
        if self._runtime.draining.is_set():
            return
        owner_id = self._lease.owner_id
        for row in await self._runtime.db.fetch(SQL["adopt"], owner_id, list(self._drivers)):
            self._drivers[row["id"]] = asyncio.create_task(self._keep_driving(row["id"], owner_id))

    async def follow_nodes(self) -> None:
        """With nothing to drive, only often enough to know the nodes should server-mgmt go down."""
        if self._drivers or time.monotonic() - self._followed_at > _IDLE_REFRESH_S:
            self._followed_at = time.monotonic()
            await self._directory.refresh(probe=bool(self._drivers))

    async def close(self) -> None:
        """Chunks under way finish on their nodes, and the next driver finds their lanes free."""
        await cancel(*self._drivers.values())
        await self.followers.close()
        await self._lookout.close()
        await self._line.close()

    async def _keep_driving(self, execution_id: int, owner_id: int) -> None:
        faults, pending = 0, None
        try:
            while True:
                try:
                    adopted = await moves.read(self._runtime.db, execution_id)
                    if adopted["pending"] != pending:  # Errors count only while they allow no progress.
                        faults, pending = 0, adopted["pending"]
                    if faults >= _MOST_FAULTS:
                        await self._give_up(execution_id, owner_id)
                    return await self._drive(adopted, owner_id)
                except NotTheOwner:
                    return None
                except NotUnderstood as error:
                    return await self._leave_to_newer_replica(execution_id, owner_id, error)
                except UNREACHABLE as error:
                    cause = await self._runtime.inspector.cause_of(error)
                    log.warning("driver waits for the database", extra={"error": repr(error), "cause": cause})
                    if cause:  # The next driver's first revision replaces it.
                        await moves.show_stall(self._runtime.db, [execution_id], cause)
                except Exception:
                    faults += 1
                    log.exception("driver failed", extra={"execution_id": execution_id})
                await asyncio.sleep(_RETRY_AFTER_S)
        finally:
            del self._drivers[execution_id]

    async def _drive(self, adopted: Record, owner_id: int) -> None:
        db, execution_id = self._runtime.db, adopted["id"]
        if adopted["status"] == Status.RUNNING:  # Any release may bring a stop to its end.
            Plan.to_act_on(adopted["plan"])
            if adopted["in_doubt"]:
                await between_walks.judge_again(db, execution_id, owner_id)
        async with in_background(self._directory.refresh()) as (refreshing,):
            is_fresh = await between_walks.prepare(db, execution_id, owner_id)
            await refreshing
        execution = await moves.read(db, execution_id)
        if execution["owner_id"] != owner_id:
            raise NotTheOwner
        parent = await db.fetchval(SQL["trace"], execution["acceptance_id"]) if tracing.is_wanted() else None
        named = {f"centercut.{name}": execution[name] for name in ("job_id", "acceptance_no", "round_no")}
        name = f"execution {execution['job_id']}"
        with tracing.span(name, parent, named | {"centercut.execution_id": execution_id}) as span:
            driver = Driver(
                self._runtime, self._directory, self._line, self._lookout, execution, is_fresh=is_fresh
            )
            await driver.run(tracing.traceparent_of(span))
            if span.is_recording():
                ended = await moves.read(db, execution_id)
                span.set_attributes({f"centercut.{name}": ended[name] for name in _TOLD_AT_END})

    async def _leave_to_newer_replica(self, execution_id: int, owner_id: int, error: NotUnderstood) -> None:
        log.warning("execution left to a newer replica", extra={"id": execution_id, "error": error.detail})
        with suppress(*UNREACHABLE):
            async with self._runtime.db.transaction() as transaction:
                if await transaction.fetchval(SQL["leave"], execution_id, owner_id):
                    await moves.show_wait(transaction, [execution_id], _NEEDS_NEWER_REPLICA)
        # While this task lives, this replica does not adopt it again.
        await asyncio.sleep(self._lease.seconds / 2)

    async def _give_up(self, execution_id: int, owner_id: int) -> None:
        async with self._runtime.db.transaction() as transaction:
            await between_walks.lock_own(transaction, execution_id, owner_id)
            await control.interrupt(transaction, execution_id, _REPEATED_ERRORS)
