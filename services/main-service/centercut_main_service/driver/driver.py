"""The loop that drives one execution. It holds nothing that the database cannot give back, so after
any error the adopter simply starts a new one, as another replica would."""

import asyncio
import time
from collections import Counter
from math import ceil

from asyncpg import Record

from centercut_main_service import undoing
from centercut_main_service.driver import between_walks
from centercut_main_service.driver.assignment import NodeWatch, assign
from centercut_main_service.driver.chunk_calls import ChunkCall, ChunkCalls, NodeLine
from centercut_main_service.driver.lane_queue import Lane, LaneQueue
from centercut_main_service.driver.limits import Limits
from centercut_main_service.driver.lookout import LOOK_EVERY_S, Lookout
from centercut_main_service.driver.node_directory import NodeDirectory
from centercut_main_service.driver.pacing import Pacing
from centercut_main_service.driver.shares import ServiceShare
from centercut_main_service.driver.sizes import ChunkLimit, in_whole_batches
from centercut_shared.contracts.chunk import ChunkOrder, Halt, Trouble
from centercut_shared.contracts.execution import Reason, ReasonCode, Status
from centercut_shared.contracts.plan import Plan
from centercut_shared.formats import exact_json
from centercut_shared.lifecycle import control, moves
from centercut_shared.platform import open_files
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.loops import wait_for
from centercut_shared.platform.runtime import Runtime

SQL = load_queries(__file__)

_REASON_CODES = {
    Trouble.UNAUTHORIZED: ReasonCode.UNAUTHORIZED,
    Trouble.MISCONFIGURED: ReasonCode.MISCONFIGURED,
    Trouble.UNCLEAR_REPLIES: ReasonCode.UNCLEAR_REPLIES,
    Trouble.ERROR: ReasonCode.ERROR,
    Trouble.BROKEN: ReasonCode.NODE_CANNOT_CALL,
    Trouble.OUT_OF_HOURS: ReasonCode.OUT_OF_HOURS,
}


class Driver:
    def __init__(
        self,
        runtime: Runtime,
        directory: NodeDirectory,
        line: NodeLine,
        lookout: Lookout,
        execution: Record,
        *,
        is_fresh: bool,
    ) -> None:
        now = time.monotonic()
        self._db = runtime.db
        self._zone = runtime.settings.time_zone
        self._work_settled = runtime.work_settled
        self._directory = directory
        self._lookout = lookout
        self._most_chunks = line.most_chunks
        self._id: int = execution["id"]
        self._job_id: str = execution["job_id"]
        self._starts: int = execution["starts"]
        self._owner_id: int = execution["owner_id"]
        self._plan = Plan.from_stored(execution["plan"])
        self._plan_text: str | None = None
        self._chunk_limit = ChunkLimit(self._plan.batch_size)
        self._wake = asyncio.Event()
        self._lanes = LaneQueue(self._db, self._id, self._owner_id, self._plan.by_key, self._plan.batch_size)
        self._calls = ChunkCalls(line, self._wake)
        self._node_watch = NodeWatch(now, runtime.settings.no_node_patience_s)
        self._share = ServiceShare(self._db, self._id, self._owner_id)
        self._pacing = Pacing(now, execution, self._plan, self._lanes, self._share, is_fresh=is_fresh)
        self._limits = Limits(execution, self._plan.job)
        self._revision = 0
        self._traceparent: str | None = None
        self._needs_revision = True
        self._is_stopping = False
        self._stop: Reason | None = None
        self._shown_reason: Reason | None = None
        self._look_at = self._count_at = 0.0

    async def run(self, traceparent: str | None = None) -> None:
        self._traceparent = traceparent
        self._lookout.drivers += 1
        try:
            # A payment whose undo has just been returned may be among the records that are about to go.
            await undoing.reinstate_originals(self._db, self._job_id)
            await self._lanes.load()
            while not await self._step():
                now = time.monotonic()
                look_s, step_s = self._look_at - now, self._pacing.controller.next_step_s(now)
                await wait_for(self._wake, min(look_s, step_s) if step_s < LOOK_EVERY_S else look_s)
                self._wake.clear()
            self._work_settled.set()
        finally:
            self._lookout.drivers -= 1
            await self._calls.close()

    async def _step(self) -> bool:
        """Says whether the execution has ended."""
        while self._calls.readings:
            self._pacing.observe(time.monotonic(), self._calls.readings.popleft())
        while self._calls.returned:
            self._receive(self._calls.returned.popleft())
        if time.monotonic() >= self._look_at:
            await self._look()
        is_quiet = self._lanes.occupied == 0
        if time.monotonic() >= self._count_at or (is_quiet and self._limits.trial_budget == 0):
            await self._count(is_quiet)
        stop = self._stop or self._pacing.reason_to_stop(time.monotonic()) or self._limits.reached()
        if stop and not self._is_stopping:
            await self._begin_to_stop(stop)
        if is_quiet and (self._is_stopping or not self._lanes.has_free_lane):
            if await between_walks.conclude(self._db, self._id, self._owner_id, self._zone):
                return True
            await self._lanes.load()
        if not self._is_stopping:
            # Failures that chunks may still keep to themselves could pass the threshold: call them in.
            self._needs_revision |= self._limits.is_overdrawn and not self._calls.any_from_before(
                self._revision
            )
            await self._publish()
            await self._dispatch()
        return False

    def _receive(self, call: ChunkCall) -> None:
        report, lane = call.report, call.lane
        self._limits.take_back(call.order)
        if report:
            self._pacing.hear(time.monotonic(), call.order, report)
        if report is None or report.trouble == Trouble.LOST:
            self._lanes.lose(lane, call.node)
            return
        is_refused = report.trouble in (Trouble.BUSY, Trouble.REFUSED) and not report.in_doubt
        lane.refusals = is_refused + (lane.refusals if report.cursor == lane.cursor else 0)
        lane.is_suspect = report.trouble == Trouble.BUSY and report.in_doubt > 0
        self._chunk_limit.observe(lane.remaining - report.remaining, call.seconds)
        lane.turn, lane.cursor, lane.remaining = report.turn, report.cursor, report.remaining
        self._lanes.give_back(lane)
        self._limits.count_reported(report.failed)
        if report.trouble and report.trouble != Trouble.REFUSED:
            # The node has closed this revision, so work there goes on only under a new one.
            self._needs_revision |= call.order.revision == self._revision
        if report.trouble in _REASON_CODES:
            self._stop = self._stop or Reason(
                _REASON_CODES[report.trouble], f"{report.reason} (on {call.node})"
            )

    async def _look(self) -> None:
        """Take in what has changed elsewhere: the status, the tuning, the orphans, the shares, the nodes."""
        row = await self._lookout.look(self._id, self._owner_id)
        self._look_at = self._lookout.next_look_at()
        if row["plan"] != self._plan_text:
            self._plan, self._plan_text = Plan.from_stored(exact_json.loads(row["plan"])), row["plan"]
        if row["status"] == Status.STOPPING and not self._is_stopping:
            self._halt_for_good()
        await self._lanes.collect_orphans()
        is_settled = not (
            self._needs_revision or self._lanes.orphans or self._calls.any_from_before(self._revision)
        )
        use = self._pacing.use(self._plan.job, is_stopping=self._is_stopping, is_settled=is_settled)
        await self._share.renew(time.monotonic(), row, use)
        self._follow_nodes()

    def _follow_nodes(self) -> None:
        job, now = self._plan.job, time.monotonic()
        urls = self._directory.urls_for(job.processing_service)
        self._calls.abandon_calls_except_to(set(urls.values()))
        is_sure, drained = self._directory.has_answered, self._directory.drained
        if reason := self._node_watch.reason_to_stop(
            now, job, urls, self._calls.refusal, is_sure=is_sure, drained=drained
        ):
            self._stop = self._stop or Reason(ReasonCode.NO_NODE, reason)
        if (assignment := assign(job, self._pacing.max_rate(job), urls, self._id)) != self._calls.assignment:
            self._calls.assignment, self._needs_revision = assignment, True

    async def _count(self, is_quiet: bool) -> None:
        async with self._db.transaction() as transaction:
            counts = await between_walks.record_progress(
                transaction, self._id, self._pacing.shown(self._plan.job)
            )
            # A crash's doubts, unlike a call's, come with no report.
            if self._plan.job.on_error == "stop" and (
                seq := await transaction.fetchval(SQL["new_error"], self._id)
            ):
                self._stop = self._stop or Reason(ReasonCode.ERROR, f"record {seq} did not succeed")
        self._limits.count_stored(counts, is_quiet=is_quiet)
        self._count_at = time.monotonic() + self._lookout.count_every_s

    async def _begin_to_stop(self, reason: Reason) -> None:
        self._halt_for_good()
        async with self._db.transaction() as transaction:
            await between_walks.lock_own(transaction, self._id, self._owner_id)
            await control.interrupt(transaction, self._id, reason)

    def _halt_for_good(self) -> None:
        self._is_stopping = True
        self._calls.halt(Halt(self._id, self._revision + 1))

    def _waits_for(self) -> Reason | None:
        if not self._calls.assignment:
            text = f"waiting for a node of processing service {self._plan.job.processing_service}"
            return Reason(ReasonCode.WAITING_FOR_NODE, text)
        if reason := self._pacing.waits_for(self._plan.job):
            return reason
        if self._pacing.decision.threads > self._most_chunks:
            text = f"held to {self._most_chunks} threads by a limit of {open_files.limit()} open files"
            return Reason(ReasonCode.TOO_FEW_OPEN_FILES, text)
        return None

    async def _publish(self) -> None:
        """Store the threads and what the run waits for; and begin a new revision, if one is needed."""
        reason = self._waits_for()
        if not self._needs_revision and reason == self._shown_reason:
            return
        if self._needs_revision:
            self._calls.halt(Halt(self._id, self._revision + 1))
        threads = {name: share.threads for name, share in self._calls.assignment.items()}
        fields = self._id, self._owner_id, self._needs_revision, threads
        # Witnessed: a standby that has this commit also knows every node that gets work.
        async with self._db.transaction() as transaction:
            revision = await transaction.fetchval(SQL["publish"], *fields)
            if revision is not None:
                await moves.show_wait(transaction, [self._id], reason)
        if revision is None:
            await self._look()
        else:
            self._revision, self._needs_revision, self._shown_reason = revision, False, reason

    async def _dispatch(self) -> None:
        job, lanes, limits = self._plan.job, self._lanes, self._limits
        terms = self._pacing.terms(time.monotonic(), job, self._calls.assignment)
        allowed, orphans = self._pacing.decision.threads, Counter(lanes.orphans.values())
        longest, is_try = self._chunk_limit.within(job.records_per_call), self._pacing.is_trying
        limit, least = longest, self._chunk_limit.least
        if limits.trial_budget:
            limit = min(
                limit, in_whole_batches(ceil(limits.trial_budget / job.threads), self._plan.batch_size)
            )
        while (
            not self._is_stopping
            and lanes.has_free_lane
            and lanes.occupied < allowed
            and self._calls.has_room
        ):
            if limits.trial_budget == 0 or (node := self._calls.free_node(terms, orphans)) is None:
                break
            lane = await lanes.take(job.threads, longest, limits.trial_budget, least=least, for_try=is_try)
            records = min(limit, lane.remaining, limits.trial_budget or limit)
            order = self._pacing.complete(self._order(node, lane, records), lane, terms[node])
            limits.hand_out(order, job.threads)
            self._calls.send(node, lane, order)
        self._calls.tell(terms, self._pacing.controller.readings_every_s)

    def _order(self, node: str, lane: Lane, limit: int) -> ChunkOrder:
        share = self._calls.assignment[node]
        position = lane.number, lane.turn, lane.cursor, lane.remaining
        return ChunkOrder(
            self._id,
            self._starts,
            self._revision,
            *position,
            limit,
            share.rate,
            share.rate_offset_s,
            traceparent=self._traceparent,
        )
