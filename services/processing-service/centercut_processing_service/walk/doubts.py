"""Settles doubt where the online service allows it, and keeps what else is learnt as advice."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from math import inf
from typing import Literal, NamedTuple, TypeVar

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
Stored = TypeVar("Stored")


class Recheck(NamedTuple):
    """Records in doubt that are tried together."""

    records: list[Record]
    # Set only if they are one whole call. Until then an idempotent service remembers its key.
    resend_until: float | None


class Doubts:
    def __init__(self, db: Database, execution: LocalExecution, calls: GuardedCalls, node_name: str) -> None:
        self._db = db
        self._execution = execution
        self._calls = calls
        self._node_name = node_name

    async def rechecks_of(self, due: list[Record], read_at: float) -> dict[int, Recheck]:
        """For each of a chunk's doubts, by its seq, the recheck that it is part of."""
        resend_until = {r["seq"]: read_at + r["resend_for_s"] for r in due if r["resend_for_s"] is not None}
        if self._execution.plan.service.batch is None:
            return {record["seq"]: Recheck([record], resend_until.get(record["seq"])) for record in due}
        rechecks: dict[int, Recheck] = {}
        for batch in await self._whole_batches(list(resend_until)):
            rechecks |= dict.fromkeys(
                (r["seq"] for r in batch), Recheck(batch, resend_until[batch[0]["seq"]])
            )
        others = [record for record in due if record["seq"] not in rechecks]
        return rechecks | dict.fromkeys((record["seq"] for record in others), Recheck(others, None))

    async def try_to_settle(self, recheck: Recheck) -> list[Record]:
        """Returns those that are still in doubt. If this is interrupted, they stay due for a recheck."""
        service, left = self._execution.plan.service, recheck.records
        may_resend = service.idempotent
        # A resend must also arrive within the window, not just leave in it.
        resend_by = (recheck.resend_until or -inf) - min(service.timeout_s, service.idempotency_window_s / 2)
        asked_wait_s = 0.0
        for wait_s in WAITS_BEFORE_TRIES_S:
            await self._calls.throttle.wait(max(wait_s, asked_wait_s))
            may_resend = may_resend and len(left) == len(recheck.records) and time.monotonic() < resend_by
            if may_resend and await self._is_whole(recheck):
                verdicts = await self._resend(left, resend_by)
                pairs = zip(left, verdicts, strict=True)
                left = [r for r, verdict in pairs if not await self._learn(r["seq"], "resend", verdict)]
                may_resend = all(verdict.state == "in_doubt" for verdict in verdicts)
                asked_wait_s = verdicts[0].retry_after_s or 0
            else:
                may_resend = False
            if service.can_be_asked:
                left = [record for record in left if not await self._inquire(record)]
            if not (left and (may_resend or service.can_be_asked)):
                break
        if seqs := [record["seq"] for record in left]:
            await self._store(
                partial(doubts.give_up_rechecks, execution_id=self._execution.execution_id, seqs=seqs)
            )
        return left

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

    async def _is_whole(self, recheck: Recheck) -> bool:
        """Whether the call may be made again as it was: no record of its batch has been decided since."""
        if self._execution.plan.service.batch is None:
            return True
        return bool(await self._whole_batches([recheck.records[0]["seq"]]))

    async def _whole_batches(self, seqs: list[int]) -> list[list[Record]]:
        return await self._store(
            partial(doubts.whole_batches, execution_id=self._execution.execution_id, seqs=seqs)
        )

    async def _resend(self, records: list[Record], deadline: float) -> list[Verdict]:
        client = self._execution.client
        try:
            request = client.requests.call_of(
                [client.prepare(record["seq"], record["body"]) for record in records]
            )
        except UnfitRecord as unfit:
            return [Verdict("failed", None, str(unfit), unfit.code)] * len(records)
        return (await self._calls.send(request, resend_by=deadline))[0]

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

    async def _store(self, write: Callable[[Connection], Awaitable[Stored]]) -> Stored:
        while True:
            try:
                async with self._db.transaction() as transaction:
                    return await write(transaction)
            except late_answers.InUse:
                await asyncio.sleep(_IN_USE_POLL_S)
            except Exception as error:
                if is_refusal(error):
                    reason = f"the database refused what was learnt of a doubt ({name_of(error)})"
                    raise Interrupted(Trouble.BROKEN, f"{reason}; mend that, then resume") from None
                log.warning("a settlement waits for the database", extra={"error": name_of(error)})
                await asyncio.sleep(0.5)
