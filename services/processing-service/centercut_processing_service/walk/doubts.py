"""Settles doubt where the online service allows it, and keeps what else is learnt as advice."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from asyncpg import Record

from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.executions import LocalExecution
from centercut_processing_service.walk.guarded_calls import GuardedCalls
from centercut_shared.contracts.attention import Contradiction
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import doubts, late_answers
from centercut_shared.ledger.states import TAKEN
from centercut_shared.platform.database import Connection, Database, is_refusal, name_of
from centercut_shared.requests.template import UnfitRecord

log = logging.getLogger(__name__)

WAITS_BEFORE_TRIES_S = (0.1, 0.5, 2.0)
_IN_USE_POLL_S = 0.2


class Doubts:
    def __init__(self, db: Database, execution: LocalExecution, calls: GuardedCalls, node_name: str) -> None:
        self._db = db
        self._execution = execution
        self._calls = calls
        self._node_name = node_name

    async def try_to_settle(self, record: Record, resend_until: float) -> bool:
        """If this is interrupted, the doubt stays marked for a recheck."""
        service = self._execution.plan.service
        may_resend = service.idempotent
        # A resend must also arrive within the window, not just leave in it.
        resend_by = resend_until - min(service.timeout_s, service.idempotency_window_s / 2)
        asked_wait_s = 0.0
        for wait_s in WAITS_BEFORE_TRIES_S:
            await self._calls.throttle.wait(max(wait_s, asked_wait_s))
            if may_resend and time.monotonic() < resend_by:
                verdict = await self._resend(record, resend_by)
                if await self._learn(record["seq"], "resend", verdict):
                    return True
                may_resend, asked_wait_s = verdict.state == "in_doubt", verdict.retry_after_s or 0
            else:
                may_resend = False
            if service.can_be_asked and await self._inquire(record):
                return True
            if not (may_resend or service.can_be_asked):
                break
        await self._store(
            partial(doubts.give_up_recheck, execution_id=self._execution.execution_id, seq=record["seq"])
        )
        return False

    async def report_late(self, seq: int, turn: int, verdict: Verdict | None) -> None:
        """What a fenced thread knows of its own attempt; None if it never sent it."""
        verdict = verdict or Verdict("waiting")
        plan = self._execution.plan
        holds = verdict.state == "failed" and plan.holds_key(verdict.error_code)
        note = "marked, but never sent" if verdict.state == "waiting" else verdict.describe()
        finding = self._finding(seq, verdict, note)
        await self._store(partial(doubts.report_late, finding=finding, turn=turn, holds=holds))
        if verdict.state in TAKEN:
            await self._follow_success(finding, turn)
        elif verdict.state != "in_doubt":
            await self._store(partial(late_answers.check_refusal, finding=finding, turn=turn))

    async def _follow_success(self, finding: doubts.Finding, turn: int | None) -> None:
        """Keeps the record from going out again, if its doubt was decided before this success was stored."""
        try:
            await self._store(partial(late_answers.settle_success, finding=finding, turn=turn))
        except Interrupted:
            cause = Contradiction.NOT_STORED
            await self._store(partial(late_answers.contradict, finding=finding, cause=cause))
            raise

    async def _resend(self, record: Record, deadline: float) -> Verdict:
        try:
            request = self._execution.client.prepare(record["seq"], record["body"])
            return await self._calls.send(request, resend_by=deadline)
        except UnfitRecord as unfit:
            return Verdict("failed", None, str(unfit), unfit.code)

    async def _inquire(self, record: Record) -> bool:
        before_each_call = partial(self._calls.clear_for_call, None)
        verdict, answer = await self._execution.client.inquiries.about_doubt(
            record["seq"], record["body"], before_each_call
        )
        return await self._learn(record["seq"], "inquiry", verdict, answer)

    async def _learn(
        self, seq: int, source: Literal["resend", "inquiry"], verdict: Verdict, note: str | None = None
    ) -> bool:
        finding = self._finding(seq, verdict, note or verdict.describe())
        await self._store(partial(doubts.learn, finding=finding, source=source))
        if verdict.state in TAKEN:
            await self._follow_success(finding, None)
        return verdict.state in TAKEN

    def _finding(self, seq: int, verdict: Verdict, note: str) -> doubts.Finding:
        return doubts.Finding(self._execution.execution_id, seq, self._node_name, verdict, note)

    async def _store(self, write: Callable[[Connection], Awaitable[None]]) -> None:
        while True:
            try:
                async with self._db.transaction() as transaction:
                    await write(transaction)
                return
            except late_answers.InUse:
                await asyncio.sleep(_IN_USE_POLL_S)
            except Exception as error:
                if is_refusal(error):
                    reason = f"the database refused what was learnt of a doubt ({name_of(error)})"
                    raise Interrupted(Trouble.BROKEN, f"{reason}; mend that, then resume") from None
                log.warning("a settlement waits for the database", extra={"error": name_of(error)})
                await asyncio.sleep(0.5)
