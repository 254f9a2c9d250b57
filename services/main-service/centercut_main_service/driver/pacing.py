"""Joins the controller to a run: reports and readings go in, and each node's terms come out."""

import time
from datetime import UTC, datetime, timedelta
from math import inf

from asyncpg import Record

from centercut_main_service.driver.assignment import Assignment, terms_of_nodes
from centercut_main_service.driver.lane_queue import Lane, LaneQueue
from centercut_main_service.driver.shares import ServiceShare, Use
from centercut_main_service.pace.controller import Controller, Decision
from centercut_main_service.pace.dead_end_row import LATER_DEAD_ENDS, DeadEndRow
from centercut_shared.contracts.chunk import ChunkOrder, ChunkReport, Trouble
from centercut_shared.contracts.execution import Reason, ReasonCode
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.pace import LimitedBy, Pace, Readings, Terms
from centercut_shared.contracts.plan import Plan

_FIRST_REST_S, _LONGEST_REST_S = 0.05, 5
# A shorter wait would be over before anyone has read of it.
_NOTABLE_WAIT_S = 6


class Pacing:
    def __init__(
        self,
        now: float,
        execution: Record,
        plan: Plan,
        lanes: LaneQueue,
        share: ServiceShare,
        *,
        is_fresh: bool,
    ) -> None:
        self._run: tuple[int, int] = execution["id"], execution["starts"]
        self._by_key = plan.by_key
        self._lanes = lanes
        self._share = share
        # A parallel job begins with what a long row gave back, and so with true failures from just before it.
        may_meet_them = not plan.by_key and execution["succeeded"] and execution["pending"] >= LATER_DEAD_ENDS
        self._dead_ends = DeadEndRow(is_at_start=is_fresh and not may_meet_them)
        self.controller = Controller(now, plan.service, is_adaptive=plan.is_adaptive)
        self.decision = Decision()
        self._sent_at = now
        # The present wait: its end by the driver's clock, and its start and end for people.
        self._wait: tuple[float, datetime, datetime] | None = None

    def observe(self, now: float, readings: Readings) -> None:
        self.controller.observe(now, readings)
        if readings.sent:
            self._sent_at = now
        if readings.dead_ends:
            self._dead_ends.add(readings.dead_ends)

    def hear(self, now: float, order: ChunkOrder, report: ChunkReport) -> None:
        self.observe(now, report.readings)
        reason, was_try = str(report.reason), order.is_try
        if report.trouble == Trouble.REFUSED:
            self.controller.refused(now, reason, was_try=was_try)
        elif report.trouble == Trouble.BUSY:
            in_doubt = report.in_doubt > 0
            self.controller.interrupted(now, reason, report.retry_after_s, was_try=was_try, in_doubt=in_doubt)

    def reason_to_stop(self, now: float) -> Reason | None:
        if self._dead_ends.finding:
            return self._dead_ends.finding
        reason = self.controller.hopeless(now)
        return Reason(ReasonCode.SERVICE_UNAVAILABLE, reason) if reason else None

    def waits_for(self, job: Job) -> Reason | None:
        """What keeps the run from sending, and until when if that is a while off."""
        self._note_wait(time.monotonic(), job)
        outage, until = self.controller.outage, f" until {self._wait[2]:%F %T} UTC" if self._wait else ""
        if outage.reason:
            code = (
                ReasonCode.LONG_WAIT if until and outage.outlasts_patience else ReasonCode.WAITING_FOR_SERVICE
            )
            return Reason(code, f"waiting for the online service{until} ({outage.reason})")
        return Reason(ReasonCode.WAITING_FOR_RATE, f"waiting for max_rate{until}") if until else None

    def _note_wait(self, now: float, job: Job) -> None:
        outage, max_rate = self.controller.outage, self.max_rate(job)
        began, ends = outage.began, outage.paused_until
        if not outage.reason and max_rate:
            began, ends = self._sent_at, self._sent_at + 1 / max_rate
        # Each thread reports the wait that it was told, a moment after the last.
        if self._wait and now < ends and abs(ends - self._wait[0]) < 1:
            return
        self._wait = None
        if ends - now > _NOTABLE_WAIT_S:
            clock = datetime.now(UTC)
            self._wait = ends, clock - timedelta(seconds=now - began), clock + timedelta(seconds=ends - now)

    def max_rate(self, job: Job) -> float | None:
        return min(filter(None, (job.max_rate, self._share.rate)), default=None)

    def terms(self, now: float, job: Job, assignment: Assignment) -> dict[str, Terms]:
        self.decision = self.controller.decide(now, self._ceiling(job), self._lanes.most_at_once)
        assigned = {node: share.threads for node, share in assignment.items()}
        return terms_of_nodes(self.decision, assigned, self._run)

    def complete(self, order: ChunkOrder, lane: Lane, terms: Terms) -> ChunkOrder:
        order.terms, order.is_try = terms, self.is_trying
        if lane.refusals > 1 and not order.is_try:
            order.rest_s = min(_LONGEST_REST_S, _FIRST_REST_S * 2 ** min(lane.refusals - 2, 10))
        return order

    def use(self, job: Job, *, is_stopping: bool, is_settled: bool) -> Use:
        return Use(
            most_threads=0 if is_stopping else min(job.threads, self._lanes.most_at_once),
            most_rate=0 if is_stopping else job.max_rate or inf,
            threads=self._in_flight,
            rate=self.controller.recent.rate,
            occupied=self._lanes.occupied,
            is_settled=is_settled,
        )

    def shown(self, job: Job) -> Pace:
        recent = self.controller.recent
        # The places that stand empty while threads rest are not counted, so the calls' times must tell.
        in_flight = min(self._in_flight, recent.rate * recent.call_s if self.decision.rest_s else inf)
        _, since, until = self._wait or (None, None, None)
        return Pace(
            in_flight=round(in_flight),
            rate=round(recent.rate, 3),
            limited_by=self._limited_by(job),
            waits_since=since,
            waits_until=until,
        )

    @property
    def is_trying(self) -> bool:
        return self.controller.outage.reason is not None

    @property
    def _at_work(self) -> int:
        """With the threads that are just between two chunks."""
        return min(self.decision.at_once, self._lanes.most_at_once)

    @property
    def _in_flight(self) -> float:
        return max(0, self._at_work - self.controller.recent.paced_threads)

    def _ceiling(self, job: Job) -> int:
        share = self._share
        return (
            0
            if share.rate == 0
            else min(job.threads, job.threads if share.threads is None else share.threads)
        )

    def _limited_by(self, job: Job) -> LimitedBy | None:
        controller, decision, max_rate = self.controller, self.decision, self.max_rate(job)
        window = controller.window
        if not controller.outage.is_over:
            return LimitedBy.REFUSALS
        if controller.recent.paced_threads > 0.05 * self._at_work > 0:
            if decision.rate and decision.rate < (max_rate or inf):
                return LimitedBy.REFUSALS
            if max_rate and controller.recent.rate > 0.7 * max_rate:
                return LimitedBy.MAX_RATE if max_rate == job.max_rate else LimitedBy.SERVICE_LIMIT
        lanes, places = self._lanes.most_at_once, min(self._ceiling(job), window.size if window else inf)
        if lanes < places and lanes <= decision.at_once:
            return LimitedBy.KEYS if self._by_key else None
        if decision.at_once == self._ceiling(job):
            return LimitedBy.THREADS if decision.at_once == job.threads else LimitedBy.SERVICE_LIMIT
        if window and decision.rate and decision.at_once < window.size:
            return LimitedBy.REFUSALS
        return LimitedBy.LATENCY if window and window.fills_room else None
