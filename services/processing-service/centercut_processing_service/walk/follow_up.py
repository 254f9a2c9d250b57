"""A node's part in following up: it asks the service about some accepted records, and stores their results.

Nothing here is marked or fenced. A question changes nothing, and the ledger takes a record's result only
once, so an order that is lost, or carried out twice, costs some calls and no more.
"""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from asyncpg import Record

from centercut_processing_service.call.client import ServiceClient
from centercut_processing_service.call.transport import NoAnswer, NoConnection
from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.throttle import Pacer
from centercut_shared.contracts.chunk import FollowUpOrder, FollowUpReport, Trouble
from centercut_shared.contracts.plan import Plan
from centercut_shared.formats import exact_json
from centercut_shared.ledger import accepted, late_changes
from centercut_shared.ledger.late_changes import Change
from centercut_shared.lifecycle import locks
from centercut_shared.platform.database import Database
from centercut_shared.replies.judge import NOT_TAKEN
from centercut_shared.requests.template import UnfitRecord

_KEEP_IDLE_S = 30
_READ_EXECUTION = """
    SELECT nonce, processing_date, currency FROM executions e JOIN acceptances a ON a.id = acceptance_id
    WHERE e.id = $1
"""


@dataclass
class _Followed:
    """What is kept from one order to the next: above all, the connections and the access token."""

    client: ServiceClient
    needs_bodies: bool
    is_busy: bool = False
    used_at: float = 0


class FollowUps:
    def __init__(self, db: Database, node_name: str, draining: asyncio.Event) -> None:
        self._db = db
        self._node_name = node_name
        self._draining = draining
        self._followed: dict[tuple[int, str], _Followed] = {}
        self._loading = asyncio.Lock()

    async def process(self, order: FollowUpOrder) -> FollowUpReport:
        try:
            followed = await self._load(order)
        except Interrupted as interruption:
            return FollowUpReport(is_refused=True, trouble=interruption.reason)
        if followed.is_busy:  # With an order whose sender has died or given it up. It has the threads.
            return FollowUpReport()
        followed.is_busy = True
        try:
            records = await accepted.read(
                self._db, order.execution_id, order.seqs, with_bodies=followed.needs_bodies
            )
            asking = _Asking(order, followed.client, records, self._draining)
            await asking.run()
        finally:
            followed.is_busy, followed.used_at = False, time.monotonic()
        if asking.changes:
            async with self._db.transaction() as transaction:
                await locks.lock_execution(transaction, order.execution_id)
                await late_changes.apply(
                    transaction, order.execution_id, asking.changes, "inquiry", self._node_name
                )
        return asking.report

    async def forget_idle(self) -> None:
        for key, followed in list(self._followed.items()):
            if not followed.is_busy and time.monotonic() - followed.used_at > _KEEP_IDLE_S:
                self._followed.pop(key).client.close()

    async def _load(self, order: FollowUpOrder) -> _Followed:
        key = order.execution_id, order.plan
        async with self._loading:
            if key not in self._followed:
                plan = Plan.to_act_on(exact_json.loads(order.plan))
                assert plan.service.follow_up
                ((nonce, day, currency),) = await self._db.fetch(_READ_EXECUTION, order.execution_id)
                client = ServiceClient(order.execution_id, nonce, plan, day, currency)
                self._followed[key] = _Followed(client, plan.service.follow_up_needs_record)
            return self._followed[key]


class _Asking:
    """One order. Its threads take the records in turn, until its time is over or the service refuses."""

    def __init__(
        self, order: FollowUpOrder, client: ServiceClient, records: list[Record], draining: asyncio.Event
    ) -> None:
        self._order = order
        self._client = client
        self._records = deque(records)
        self._draining = draining
        began = time.monotonic()
        self._ends_at = began + order.for_s
        self._pacer = Pacer(order.rate, began + order.rate_offset_s) if order.rate else None
        self._has_useful_answer = False
        self.changes: list[Change] = []
        self.report = FollowUpReport()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as threads:
            for _ in range(min(self._order.threads, len(self._records))):
                threads.create_task(self._thread())
        if self._has_useful_answer and not self.report.is_refused:
            self.report.trouble = None

    async def _thread(self) -> None:
        report = self.report
        while self._records and not (report.is_refused or self._draining.is_set()):
            if not self._records[0]["is_accepted"]:
                self._records.popleft()
                report.passed += 1
                continue
            wait_s = self._pacer.reserve() if self._pacer else 0
            if time.monotonic() + wait_s > self._ends_at:
                return
            record = self._records.popleft()
            report.passed += 1
            if wait_s > 0:
                await asyncio.sleep(wait_s)
            try:
                await self._ask(record)
            except UnfitRecord as unfit:
                report.trouble = f"record {record['seq']} cannot be asked about. {unfit}"
            except Interrupted as refusal:
                report.to_ask_again.append(record["seq"])
                if refusal.trouble != Trouble.HALTED:
                    report.is_refused, report.trouble = True, refusal.reason
                    report.retry_after_s = max(report.retry_after_s, refusal.retry_after_s or 0)

    async def _ask(self, record: Record) -> None:
        client, seq = self._client, record["seq"]
        if self.report.is_refused:  # While this thread waited for its slot.
            raise Interrupted(Trouble.HALTED)
        if not client.is_ready:
            await client.get_ready()
        token = client.token
        self.report.calls += 1
        answer = await client.inquiries.about_accepted(seq, record["body"], record["captured"])
        if isinstance(answer, NoConnection):
            raise answer.interruption()
        if isinstance(answer, NoAnswer):
            self.report.trouble = f"no answer: {answer.reason}"
            return
        verdict = client.judge.result(answer)
        if verdict and verdict.state in NOT_TAKEN:
            if token and verdict.state == "unauthorized":
                await client.replace_token(token)
            raise client.judge.interruption(answer, verdict)
        if verdict or answer.status < 300:
            self._has_useful_answer = True
        else:
            self.report.trouble = f"the answer is HTTP {answer.status}"
        if verdict and verdict.state != "accepted":
            captured = client.judge.keeper.captured_besides(answer, record["captured"])
            self.changes.append(Change(seq, verdict.state, verdict.error_code, verdict.response, captured))
