"""What a node keeps about each execution it works on, from one start or resume to the next."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from prometheus_client import Counter

from centercut_processing_service.call_times import CALL_TIMES
from centercut_processing_service.caller import Caller
from centercut_processing_service.gate import Gate
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.database import Database
from centercut_shared.models.chunk import ChunkOrder, Trouble
from centercut_shared.models.plan import Plan

RECORDS = Counter(
    "centercut_records", "Records by the first outcome that this node gave them.", ["job", "state"]
)
_KEEP_IDLE_S = 30

_READ_PLAN = "SELECT nonce, plan FROM executions WHERE id = $1 AND starts = $2 AND status = 'running'"
_READ_REVISIONS = "SELECT id, revision FROM executions WHERE id = ANY($1) AND status = 'running'"


class Shift:
    def __init__(self, order: ChunkOrder, nonce: UUID, plan: Plan) -> None:
        self.execution_id = order.execution_id
        self.plan = plan
        self.caller = Caller(order.execution_id, nonce, plan)
        self.gate = Gate(order, float("-inf"))
        self.lanes: set[int] = set()
        self.unknown_in_a_row = 0
        self.last_call_at = float("-inf")
        self.last_used_at = time.monotonic()
        self.call_times = CALL_TIMES.of_job(plan.job_id)
        states = ("succeeded", "failed", "in_doubt", "held")
        self.counters = {state: RECORDS.labels(plan.job_id, state) for state in states}
        self.busy_until = 0.0
        self._busy_reason: str | None = None
        self._stop: tuple[Trouble, str | None] | None = None

    def remember(self, interruption: Interrupted) -> None:
        """A report can be lost, or its driver replaced; later orders then get the same answer."""
        if interruption.retry_after_s:
            self.busy_until = max(self.busy_until, time.monotonic() + interruption.retry_after_s)
            self._busy_reason = interruption.reason
        elif interruption.trouble not in (Trouble.BUSY, Trouble.HALTED):
            self._stop = self._stop or (interruption.trouble, interruption.reason)

    def raise_standing_trouble(self) -> None:
        if self._stop:
            raise Interrupted(*self._stop)
        if (seconds := self.busy_until - time.monotonic()) > 0:
            raise Interrupted(Trouble.BUSY, self._busy_reason, seconds)


class Shifts:
    def __init__(self, db: Database, draining: asyncio.Event) -> None:
        self._db = db
        self._draining = draining
        self._shifts: dict[tuple[int, int], Shift] = {}
        self._loading = asyncio.Lock()

    @asynccontextmanager
    async def enter(self, order: ChunkOrder) -> AsyncIterator[Shift]:
        shift = self._shifts.get((order.execution_id, order.starts)) or await self._load(order)
        shift.raise_standing_trouble()
        if order.revision > shift.gate.revision:
            shift.gate.close()
            shift.gate = Gate(order, shift.last_call_at)
        if order.revision < shift.gate.revision or shift.gate.is_closed or self._draining.is_set():
            raise Interrupted(Trouble.HALTED)
        if order.lane in shift.lanes:  # The journal tells nodes apart, not their threads.
            raise Interrupted(Trouble.LOST)
        shift.lanes.add(order.lane)
        try:
            yield shift
        finally:
            shift.lanes.discard(order.lane)
            shift.last_used_at = time.monotonic()

    def halt(self, execution_id: int, before_revision: float) -> None:
        for shift in self._shifts.values():
            if shift.execution_id == execution_id and shift.gate.revision < before_revision:
                shift.gate.close()

    async def halt_all_on_drain(self) -> None:
        await self._draining.wait()
        for shift in self._shifts.values():
            shift.gate.close()

    async def follow_database(self) -> None:
        """End the chunks of executions that have moved on. The driver's halt call only does it sooner."""
        gates = [(shift.execution_id, shift.gate) for shift in self._shifts.values() if shift.lanes]
        if gates:
            rows = await self._db.fetch(_READ_REVISIONS, [execution_id for execution_id, _ in gates])
            revisions = {row["id"]: row["revision"] for row in rows}
            for execution_id, gate in gates:
                if revisions.get(execution_id) != gate.revision:
                    gate.close()

    async def forget_idle(self) -> None:
        for key, shift in list(self._shifts.items()):
            if (
                not shift.lanes
                and time.monotonic() - max(shift.last_used_at, shift.busy_until) > _KEEP_IDLE_S
            ):
                await self._shifts.pop(key).caller.close()

    async def _load(self, order: ChunkOrder) -> Shift:
        key = order.execution_id, order.starts
        async with self._loading:
            if key not in self._shifts:
                row = await self._db.fetchrow(_READ_PLAN, *key)
                if row is None:
                    raise Interrupted(Trouble.HALTED)
                self._shifts[key] = Shift(order, row["nonce"], Plan.model_validate(row["plan"]))
            return self._shifts[key]
