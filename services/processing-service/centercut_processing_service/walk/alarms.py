"""What one thread's answers say of the online service as a whole."""

from contextlib import suppress

from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.executions import LocalExecution
from centercut_processing_service.walk.guarded_calls import GuardedCalls
from centercut_shared.contracts.batching import BATCH_REFUSED, BATCH_UNREADABLE
from centercut_shared.contracts.chunk import ChunkOrder, Trouble
from centercut_shared.contracts.pace import CALLER_STATUSES, DEAD_END_STATUSES
from centercut_shared.contracts.replies import MOST_UNCLEAR_REPLIES, Verdict
from centercut_shared.ledger import dead_ends, unclear
from centercut_shared.platform.database import UNREACHABLE, Database
from centercut_shared.replies.content import Reply

_MOST_BATCHES_IN_A_ROW = 3
_ADVICE_ON_BATCHES: dict[str | None, str] = {
    BATCH_REFUSED: "the service refuses whole batches, which leaves their records in doubt; check url and "
    "batch.body, and set batch.all_or_nothing if it then applies none of them",
    BATCH_UNREADABLE: "the replies to batches have no result for each item, or an error that no result "
    "explains, which leaves their records in doubt; check batch.results and batch.key",
}


class ServiceDown(Interrupted):
    """More than the refusal of one call."""


class Alarms:
    def __init__(
        self, db: Database, execution: LocalExecution, calls: GuardedCalls, order: ChunkOrder
    ) -> None:
        self._db = db
        self._execution = execution
        self._meter = execution.meter
        self._calls = calls
        # Until a call is answered: the run waits for the service, and this chunk finds out if it is back.
        self._is_try = order.is_try

    async def before_first_call(self, rest_s: float) -> None:
        await self._calls.throttle.wait(rest_s)
        if self._is_try:
            await self._check_health()

    def answered(self, *, breaks_row: bool = True) -> None:
        self._is_try = False
        self._meter.answered(self._calls.epoch, self._calls.call_s, breaks_row=breaks_row)

    async def failed(self, seq: int, verdict: Verdict) -> bool:
        """Says whether the driver should hear of it at once."""
        status = verdict.http_status
        is_dead_end = not verdict.by_rule and status in (
            DEAD_END_STATUSES if verdict.is_bare else CALLER_STATUSES
        )
        self.answered(breaks_row=not is_dead_end)
        if status is None or not is_dead_end or await self._came_for(seq, status):
            return False
        return self._meter.dead_end(status, None if verdict.is_bare else verdict.error_code)

    async def left_in_doubt(self, verdict: Verdict, records: int) -> None:
        """One call's doubts may be chance. Raises `ServiceDown` if there is more to it."""
        if verdict.is_unclear:
            await self._unclear(records)
            return
        self._meter.in_doubt += 1
        self._meter.timed_out[self._calls.epoch] += (
            verdict.error_code == "TIMEOUT" or verdict.http_status == 504
        )
        self._meter.doubts_in_a_row += 1
        if advice := _ADVICE_ON_BATCHES.get(verdict.error_code):
            # The service answers, so this is no outage. But each further call would add a batch of doubts.
            if self._meter.doubts_in_a_row >= _MOST_BATCHES_IN_A_ROW:
                raise Interrupted(
                    Trouble.MISCONFIGURED, f"{advice}. The last reply: HTTP {verdict.http_status}"
                )
            return
        if verdict.retry_after_s or self._is_try or self._meter.doubts_in_a_row > 1:
            raise ServiceDown(Trouble.BUSY, f"calls end in {verdict.error_code}", verdict.retry_after_s)
        await self._check_health()

    async def _unclear(self, records: int) -> None:
        """The service answers, so this is no outage. The ledger counts such replies for all nodes."""
        self.answered()
        execution = self._execution
        with suppress(*UNREACHABLE):  # Then no further record can be marked either.
            async with self._db.transaction() as transaction:
                stored = await unclear.count_new(transaction, execution.execution_id, MOST_UNCLEAR_REPLIES)
            # Where doubts can be settled, this call's outcomes were stored before the attempt.
            if stored + (0 if execution.plan.can_settle_doubt else records) >= MOST_UNCLEAR_REPLIES:
                reason = f"{MOST_UNCLEAR_REPLIES} replies were unclear, and their records are in doubt"
                raise Interrupted(Trouble.UNCLEAR_REPLIES, reason)

    def at_record(self, interruption: Interrupted, seq: int) -> Interrupted:
        """Where the pace adapts, a refusal with no wait concerns only the thread that got it."""
        if interruption.trouble != Trouble.BUSY or isinstance(interruption, ServiceDown):
            return interruption
        wait_s = interruption.retry_after_s
        is_alone = self._execution.plan.is_adaptive and not (wait_s or self._is_try)
        trouble = Trouble.REFUSED if is_alone else Trouble.BUSY
        return Interrupted(trouble, f"{interruption.reason}, at record {seq}", wait_s)

    async def _check_health(self) -> None:
        if url := self._execution.plan.service.health_url:
            await self._execution.client.get_ready()
            answer = await self._execution.client.ask(url)
            if not (isinstance(answer, Reply) and 200 <= answer.status < 300):
                said = f"HTTP {answer.status}" if isinstance(answer, Reply) else answer.reason
                raise ServiceDown(Trouble.BUSY, f"its health URL: {said}")

    async def _came_for(self, seq: int, status: int) -> bool:
        if self._execution.plan.round_no == 1:
            return False
        try:
            return await dead_ends.came_for(self._db, self._execution.execution_id, seq, status)
        except UNREACHABLE:
            return True
