"""What a node keeps about each execution it works on, from one start or resume to the next."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime

from asyncpg import Record

from centercut_processing_service.call.allowance import Allowance
from centercut_processing_service.call.client import ServiceClient
from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.gate import Gate
from centercut_processing_service.walk.lag import Lag
from centercut_processing_service.walk.meter import Meter
from centercut_processing_service.walk.metrics import METRICS
from centercut_processing_service.walk.throttle import Throttle
from centercut_processing_service.walk.traced_calls import TracedCalls
from centercut_shared.contracts.chunk import ChunkOrder, Trouble
from centercut_shared.contracts.pace import Readings, Terms
from centercut_shared.contracts.plan import Plan
from centercut_shared.platform.database import Database

_KEEP_IDLE_S = 30

_READ_PLAN = """
    SELECT nonce, plan, processing_date, currency, now()
    FROM executions e JOIN acceptances a ON a.id = acceptance_id
    WHERE e.id = $1 AND starts = $2 AND status = 'running'
"""
_READ_REVISIONS = "SELECT id, revision, now() FROM executions WHERE id = ANY($1) AND status = 'running'"


class LocalExecution:
    def __init__(self, order: ChunkOrder, row: Record, lag: Lag) -> None:
        self.execution_id = order.execution_id
        self.plan = plan = Plan.to_act_on(row["plan"])
        self.client = ServiceClient(
            order.execution_id, row["nonce"], plan, row["processing_date"], row["currency"]
        )
        self.throttle = Throttle(order, float("-inf"))
        self.send = self.client.send
        self.lanes: set[int] = set()
        self.meter = Meter(lag)
        self.allowance = Allowance()
        self.gate = Gate(self.meter)
        self.last_call_at = float("-inf")
        self.last_used_at = time.monotonic()
        self.call_times = METRICS.call_times[plan.job_id]
        self.counts = METRICS.records[plan.job_id]
        # The plan's `send_until` on the monotonic clock.
        self.closes_at = float("inf")
        self.busy_until = 0.0
        self._busy_reason: str | None = None
        self._stop: tuple[Trouble, str | None] | None = None

    def set_clock(self, database_now: datetime, asked_at: float) -> None:
        """Goes by the database's clock, as the start did. Counting from the question errs early."""
        if self.plan.send_until:
            self.closes_at = asked_at + (self.plan.send_until - database_now).total_seconds()

    def remember(self, interruption: Interrupted) -> None:
        """A report can be lost, or its driver replaced; later orders then get the same answer."""
        if interruption.retry_after_s:
            self.busy_until = max(self.busy_until, time.monotonic() + interruption.retry_after_s)
            self._busy_reason = interruption.reason
        elif interruption.trouble not in (Trouble.BUSY, Trouble.REFUSED, Trouble.HALTED):
            self._stop = self._stop or (interruption.trouble, interruption.reason)

    def raise_standing_trouble(self) -> None:
        if self._stop:
            raise Interrupted(*self._stop)
        if (seconds := self.busy_until - time.monotonic()) > 0:
            raise Interrupted(Trouble.BUSY, self._busy_reason, seconds)


class LocalExecutions:
    def __init__(self, db: Database, draining: asyncio.Event) -> None:
        self._db = db
        self._draining = draining
        self._executions: dict[tuple[int, int], LocalExecution] = {}
        self._loading = asyncio.Lock()
        self._lag = Lag()

    @asynccontextmanager
    async def enter(self, order: ChunkOrder) -> AsyncIterator[LocalExecution]:
        execution = self._executions.get((order.execution_id, order.starts)) or await self._load(order)
        execution.raise_standing_trouble()
        if order.revision > execution.throttle.revision:
            execution.throttle.close()
            execution.throttle = Throttle(order, execution.last_call_at)
        if (
            order.revision < execution.throttle.revision
            or execution.throttle.is_closed
            or self._draining.is_set()
        ):
            raise Interrupted(Trouble.HALTED)
        if order.lane in execution.lanes:  # The journal tells nodes apart, not their threads.
            raise Interrupted(Trouble.LOST)
        if order.traceparent:
            execution.send = TracedCalls(
                execution.client, execution.plan.service.method, order.traceparent
            ).send
        if order.terms:
            execution.gate.accept(order.terms, time.monotonic())
        execution.lanes.add(order.lane)
        try:
            with self._lag:
                yield execution
        finally:
            execution.lanes.discard(order.lane)
            execution.last_used_at = time.monotonic()

    def accept(self, terms: Terms) -> None:
        if execution := self._executions.get((terms.execution_id, terms.starts)):
            execution.gate.accept(terms, time.monotonic())

    def take_readings(self, execution_id: int, starts: int) -> Readings:
        execution = self._executions.get((execution_id, starts))
        return execution.meter.take() if execution else Readings([])

    def halt(self, execution_id: int, before_revision: float) -> None:
        for execution in self._executions.values():
            if execution.execution_id == execution_id and execution.throttle.revision < before_revision:
                execution.throttle.close()

    async def halt_all_on_drain(self) -> None:
        await self._draining.wait()
        for execution in self._executions.values():
            execution.throttle.close()

    async def follow_database(self) -> None:
        """End the chunks of executions that have moved on. The driver's halt call only does it sooner."""
        throttles = [
            (execution.execution_id, execution.throttle)
            for execution in self._executions.values()
            if execution.lanes
        ]
        if throttles:
            asked_at = time.monotonic()
            rows = await self._db.fetch(_READ_REVISIONS, [execution_id for execution_id, _ in throttles])
            for execution in self._executions.values() if rows else ():
                execution.set_clock(rows[0]["now"], asked_at)
            revisions = {row["id"]: row["revision"] for row in rows}
            for execution_id, throttle in throttles:
                if revisions.get(execution_id) != throttle.revision:
                    throttle.close()

    async def forget_idle(self) -> None:
        for key, execution in list(self._executions.items()):
            if (
                not execution.lanes
                and time.monotonic() - max(execution.last_used_at, execution.busy_until) > _KEEP_IDLE_S
            ):
                self._executions.pop(key).client.close()

    async def _load(self, order: ChunkOrder) -> LocalExecution:
        """A plan from a newer release is refused with 409, and the driver hands the lane to another node."""
        key = order.execution_id, order.starts
        async with self._loading:
            if key not in self._executions:
                asked_at = time.monotonic()
                row = await self._db.fetchrow(_READ_PLAN, *key)
                if row is None:
                    raise Interrupted(Trouble.HALTED)
                self._executions[key] = LocalExecution(order, row, self._lag)
                self._executions[key].set_clock(row["now"], asked_at)
            return self._executions[key]
