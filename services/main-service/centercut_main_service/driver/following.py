"""Follows up accepted records: has the nodes ask the service about each, until its result is known.

An execution's records are gone through in sweeps. Between two sweeps nobody owns it, and all that it costs
is its row in one query. A sweep goes in short waves of one order for each node, and after each wave it
stores how far it has got. So any replica can go on with it, after a crash or after it has given way.

It gives way to sending. While its own job sends, it waits. While another job sends to the same service,
it takes a tenth of what it could.
"""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from math import ceil, inf

import msgspec
from asyncpg import Record, UniqueViolationError

from centercut_main_service.driver import between_walks, shares
from centercut_main_service.driver.assignment import Assignment, Share, assign
from centercut_main_service.driver.chunk_calls import NodeFailed, NodeLine
from centercut_main_service.driver.lane_queue import NotTheOwner
from centercut_main_service.driver.node_directory import NodeDirectory
from centercut_shared.contracts.chunk import FollowUpOrder, FollowUpReport
from centercut_shared.contracts.execution import Reason, ReasonCode, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.formats import exact_json
from centercut_shared.ledger import accepted
from centercut_shared.lifecycle import locks, moves
from centercut_shared.platform.database import UNREACHABLE, Database, load_queries
from centercut_shared.platform.lease import Lease
from centercut_shared.platform.loops import cancel
from centercut_shared.platform.runtime import Runtime

log = logging.getLogger(__name__)
SQL = load_queries(__file__)
SQL |= {name: SQL[name].format(followed=SQL["followed"]) for name in ("survey", "look")}

WAVE_S = 0.5
_FIRST_ORDER_SIZE, _MOST_IN_AN_ORDER = 100, 10_000
_PART_BESIDE_SENDING, _FEWEST_THREADS_TO_SPARE_ONE = 10, 4
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 60
# For a longer pause the execution is let go, with its part of the service's limits.
_LONGEST_HELD_PAUSE_S = 4
_WITHOUT_NODE_S = 1
_STORING_S = 20
_read_report = msgspec.json.Decoder(FollowUpReport).decode


class Followers:
    def __init__(self, runtime: Runtime, lease: Lease, directory: NodeDirectory, line: NodeLine) -> None:
        self._runtime = runtime
        self._lease = lease
        self._directory = directory
        self._line = line
        self._sweeps: dict[int, asyncio.Task[None]] = {}

    async def survey(self) -> None:
        """Ends the rounds that have all their results, and takes up the sweeps that are due."""
        db, owner_id = self._runtime.db, self._lease.owner_id
        for row in await db.fetch(SQL["survey"], owner_id):
            if (execution_id := row["execution_id"]) in self._sweeps or self._runtime.draining.is_set():
                continue
            # Another replica was first, or only a newer one understands the plan.
            with suppress(UniqueViolationError, NotUnderstood):
                if row["is_over"]:
                    await self._end_if_over(execution_id)
                elif await db.fetchval(SQL["take"], execution_id, owner_id):
                    self._sweeps[execution_id] = asyncio.create_task(self._sweep(execution_id, owner_id))

    async def close(self) -> None:
        await cancel(*self._sweeps.values())

    async def _sweep(self, execution_id: int, owner_id: int) -> None:
        """After an error the execution is still this replica's, and the next survey takes it up again."""
        db = self._runtime.db
        try:
            try:
                await Sweep(db, self._directory, self._line, execution_id, owner_id).run()
            except NotUnderstood:
                await _let_go(db, execution_id, owner_id, 0)
                await asyncio.sleep(self._lease.seconds / 2)  # A newer replica may take it meanwhile.
            else:
                await self._end_if_over(execution_id)
        except NotTheOwner:
            return
        except UNREACHABLE as error:
            log.warning("follow-up waits for the database", extra={"error": repr(error)})
        except Exception:
            log.exception("follow-up failed", extra={"execution_id": execution_id})
            with suppress(*UNREACHABLE):
                await _let_go(db, execution_id, owner_id, _LONGEST_PAUSE_S)
        finally:
            del self._sweeps[execution_id]

    async def _end_if_over(self, execution_id: int) -> None:
        async with self._runtime.db.transaction() as transaction:
            if not await locks.lock_soon(transaction, execution_id):
                return
            execution = await moves.read_locked(transaction, execution_id)
            row = await transaction.fetchrow(SQL["look"], execution_id)
            if row is None or not row["is_over"] or row["owner_id"] not in (None, self._lease.owner_id):
                return
            await transaction.execute(SQL["forget"], execution_id)
            if execution["status"] == Status.AWAITING_RESULTS:
                await between_walks.end_waiting(transaction, execution, self._runtime.settings.time_zone)
        self._runtime.work_settled.set()


class Sweep:
    """Goes once through an execution's accepted records, or as far as it may."""

    def __init__(
        self, db: Database, directory: NodeDirectory, line: NodeLine, execution_id: int, owner_id: int
    ) -> None:
        self._db = db
        self._directory = directory
        self._line = line
        self._id = execution_id
        self._owner_id = owner_id
        self._share = shares.ServiceShare(db, execution_id, owner_id)
        self._due: deque[int] = deque()
        # A record whose question the service refused gets one more try, after the others of its page.
        self._second_tries: set[int] = set()
        self._waves = 0
        self._order_size = _FIRST_ORDER_SIZE
        self._pause_s = _FIRST_PAUSE_S

    async def run(self) -> None:
        row = await self._look()
        pause_s = 0 if row["is_over"] else await self._go_through(row)
        await _let_go(self._db, self._id, self._owner_id, pause_s)

    async def _go_through(self, row: Record) -> float:
        """Says for how long the execution is to be left alone, if the sweep could not be finished."""
        follow_up, own = _plan_of(row).service.follow_up, (self._id, self._owner_id)
        assert follow_up
        begun = await self._db.fetchrow(SQL["begin"], *own, row["digest"], follow_up.within_s)
        if begun is None:
            raise NotTheOwner
        since, until, after_seq = begun
        # Of the records before the place where a sweep was left, it is not known when they are due next.
        next_at: datetime | None = until if after_seq else None
        while after_seq is not None:
            page = await accepted.due_page(self._db, self._id, after_seq, follow_up.every_s, since, until)
            if (pause_s := await self._ask_about(page.seqs, row["digest"])) is not None:
                return pause_s
            after_seq, next_at = page.goes_on_after, min(filter(None, (next_at, page.next_at)), default=None)
        await self._db.execute(SQL["finish"], *own, next_at, follow_up.every_s)
        return 0

    async def _ask_about(self, seqs: list[int], digest: str) -> float | None:
        """None once all have been asked about. Otherwise the sweep must be left, for that many seconds."""
        self._due, self._second_tries = deque(seqs), set()
        while self._due:
            row = await self._look()
            if row["job_is_sending"] or row["is_over"] or row["digest"] != digest:
                return 0
            pause_s = await self._wave(row)
            unasked = next((seq for seq in self._due if seq not in self._second_tries), seqs[-1] + 1)
            await self._db.execute(SQL["advance"], self._id, self._owner_id, unasked - 1)
            if pause_s > _LONGEST_HELD_PAUSE_S:
                return pause_s
            await asyncio.sleep(pause_s)
        return None

    async def _wave(self, row: Record) -> float:
        """Gives each node one order, and says how long to wait before the next."""
        plan = _plan_of(row)
        threads, rate = await self._allowance(row, plan.job)
        if not threads or rate == 0:
            return WAVE_S
        await self._directory.refresh()
        urls = self._directory.urls_for(plan.job.processing_service)
        if not (nodes := _assigned(plan.job, threads, rate, urls, self._id)):
            text = f"follow-up waits for a node of processing service {plan.job.processing_service}"
            await moves.show_follow_up(self._db, self._id, Reason(ReasonCode.WAITING_FOR_NODE, text))
            return _WITHOUT_NODE_S
        began, orders = time.monotonic(), self._orders(plan, nodes)
        reports = await self._carry_out(orders, plan)
        for (_, order), report in reversed(list(zip(orders, reports, strict=True))):
            self._due.extendleft(reversed(order.seqs[report.passed :]))
            again = [seq for seq in report.to_ask_again if seq not in self._second_tries]
            self._due.extend(again)
            self._second_tries.update(again)
        self._order_size = min(_MOST_IN_AN_ORDER, _FIRST_ORDER_SIZE + 2 * max(r.passed for r in reports))
        trouble = next((report.trouble for report in reports if report.trouble), None)
        text = f"follow-up gets no results ({trouble})"
        reason = Reason(ReasonCode.WAITING_FOR_SERVICE, text) if trouble else None
        await moves.show_follow_up(self._db, self._id, reason)
        calls_s = sum(report.calls for report in reports) / rate if rate else 0
        return max(self._pause_after(reports), began + calls_s - time.monotonic())

    async def _allowance(self, row: Record, job: Job) -> tuple[int, float | None]:
        """The threads and the rate of the next wave. No call is in flight, so any part may be given back."""
        threads, rate = job.threads, job.max_rate or inf
        if row["service_is_sent_to"]:
            threads = ceil(min(threads, row["max_in_flight"] or inf) / _PART_BESIDE_SENDING)
            rate = min(rate, (row["max_rate"] or inf) / _PART_BESIDE_SENDING)
            if (row["max_in_flight"] or inf) < _FEWEST_THREADS_TO_SPARE_ONE:
                threads = 0
        use = shares.Use(threads, rate, threads=inf, rate=inf, occupied=0, is_settled=True)
        await self._share.renew(time.monotonic(), row, use)
        if self._share.threads is not None:
            threads = min(threads, self._share.threads)
        if self._share.rate is not None:
            rate = min(rate, self._share.rate)
        return threads, None if rate == inf else rate

    def _orders(self, plan: Plan, nodes: Assignment) -> list[tuple[Share, FollowUpOrder]]:
        """The first records go to each node in turn, so that one which fails keeps none for ever."""
        in_turn = deque(nodes.values())
        in_turn.rotate(self._waves)
        self._waves += 1
        size = min(
            self._order_size + max(node.threads for node in in_turn), ceil(len(self._due) / len(nodes))
        )
        plan_text, orders = exact_json.dumps(plan.to_stored()), []
        for node, place in zip(in_turn, nodes.values(), strict=True):
            if seqs := [self._due.popleft() for _ in range(min(size, len(self._due)))]:
                pace = node.threads, node.rate, place.rate_offset_s
                orders.append((node, FollowUpOrder(self._id, plan_text, seqs, WAVE_S, *pace)))
        return orders

    async def _carry_out(self, orders: list[tuple[Share, FollowUpOrder]], plan: Plan) -> list[FollowUpReport]:
        """Waits for every report, but not for that of a node which is no longer available."""
        timeout_s = WAVE_S + 2 * plan.service.timeout_s + _STORING_S
        calls = {
            asyncio.create_task(self._call(node.url, order, timeout_s)): node.url for node, order in orders
        }
        try:
            while under_way := (await asyncio.wait(calls, timeout=2 * WAVE_S))[1]:
                await self._directory.refresh()
                urls = self._directory.urls_for(plan.job.processing_service).values()
                await cancel(*(call for call in under_way if calls[call] not in urls))
            return [FollowUpReport() if call.cancelled() else call.result() for call in calls]
        finally:
            await cancel(*calls)

    async def _call(self, node_url: str, order: FollowUpOrder, timeout_s: float) -> FollowUpReport:
        try:
            return _read_report(await self._line.post(f"{node_url}/chunks/follow-up", order, timeout_s))
        except NodeFailed as error:
            log.warning("a node failed to follow up", extra={"url": node_url, "error": str(error)})
            return FollowUpReport()

    def _pause_after(self, reports: list[FollowUpReport]) -> float:
        """A refusal costs a pause, which grows for as long as the waves get nowhere."""
        got_on = any(report.passed > len(report.to_ask_again) for report in reports)
        if got_on:
            self._pause_s = _FIRST_PAUSE_S
        pause_s = self._pause_s if not got_on or any(report.is_refused for report in reports) else 0
        self._pause_s = min(_LONGEST_PAUSE_S, 2 * self._pause_s)
        return max(pause_s, *(report.retry_after_s for report in reports))

    async def _look(self) -> Record:
        row = await self._db.fetchrow(SQL["look"], self._id)
        if row is None or row["owner_id"] != self._owner_id:
            raise NotTheOwner
        return row


def _plan_of(row: Record) -> Plan:
    return Plan.to_act_on(row["plan"] | {"job": row["job"], "service": row["service_spec"]})


def _assigned(
    job: Job, threads: int, rate: float | None, urls: dict[str, str], execution_id: int
) -> Assignment:
    """Spread evenly, over the nodes that the job names if it names any."""
    if job.assignment == "manual":
        urls = {name: url for name, url in urls.items() if job.node_threads.get(name)}
    evenly = job.model_copy(update={"threads": threads, "assignment": "automatic"})
    return assign(evenly, rate, urls, execution_id)


async def _let_go(db: Database, execution_id: int, owner_id: int, for_s: float) -> None:
    async with db.transaction() as transaction:
        if await transaction.fetchval(SQL["let_go"], execution_id, owner_id, for_s):
            await shares.give_back(transaction, execution_id)
