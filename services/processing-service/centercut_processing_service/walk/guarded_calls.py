"""The steps between a thread and each of its calls: turn, pace, token, mark, hours, lease."""

import time
from collections.abc import Sequence

from centercut_processing_service.call.batches import Verdicts
from centercut_processing_service.interruptions import ChunkGivenUp, Interrupted
from centercut_processing_service.walk.claim import Claim
from centercut_processing_service.walk.executions import LocalExecution
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.replies import Verdict
from centercut_shared.replies.content import Reply
from centercut_shared.requests.building import Request

# Before a longer wait, the last outcome is stored rather than kept for the next mark.
_LONGEST_UNSTORED_WAIT_S = 0.05
_LEASE_POLL_S = 0.1


class GuardedCalls:
    def __init__(self, execution: LocalExecution, claim: Claim) -> None:
        self._execution = execution
        self._claim = claim
        self.throttle = execution.throttle
        # Of the last call: the terms under which it was booked, and how long it took.
        self.epoch = execution.gate.terms.epoch
        self.call_s = 0.0

    async def send(self, request: Request, *, resend_by: float | None = None) -> Verdicts:
        """Raises `Interrupted` if no record was taken. A resend is in doubt already: no mark."""
        execution, client, allowance = self._execution, self._execution.client, self._execution.allowance
        mark = request.seq if resend_by is None else None
        batch = [item.seq for item in request.items] if request.items and mark else None
        may_renew = True
        while True:
            await self.clear_for_call(mark, batch)
            if resend_by is not None and time.monotonic() > resend_by:
                too_late = Verdict("in_doubt", None, "not sent again", "IDEMPOTENCY_WINDOW_PASSED")
                return [too_late] * (len(request.items) or 1), None
            token = client.token
            execution.meter.sent += 1
            began = execution.last_call_at = time.monotonic()
            exchange = await execution.send(request)
            self.call_s = time.monotonic() - began
            try:
                verdicts, refusal_of_some = client.verdicts(exchange, request)
            except Interrupted as refusal:
                execution.meter.refused[self.epoch] += refusal.trouble == Trouble.BUSY
                if refusal.retry_after_s and isinstance(exchange, Reply):
                    allowance.refused(exchange.headers)
                if not (token and may_renew and refusal.trouble == Trouble.UNAUTHORIZED):
                    raise
                may_renew = False
                await client.replace_token(token)
            else:
                execution.call_times.observe(self.call_s)
                if allowance.is_believed and isinstance(exchange, Reply):
                    allowance.answered(exchange.headers)
                if refusal_of_some:
                    execution.meter.refused[self.epoch] += refusal_of_some.trouble == Trouble.BUSY
                return verdicts, refusal_of_some

    async def clear_for_call(self, mark: int | None, batch: Sequence[int] | None = None) -> None:
        """Returns with nothing left to await: the call must follow at once."""
        throttle, claim, client = self.throttle, self._claim, self._execution.client
        gate, allowance = self._execution.gate, self._execution.allowance
        if not gate.is_open:
            await self._wait_for_turn(may_give_up=mark is not None)
        self.epoch = gate.terms.epoch
        if throttle.pace:
            await self._wait_for_slot(throttle.pace.reserve())
        if allowance.is_believed and (wait_s := allowance.wait_s):
            raise Interrupted(Trouble.BUSY, "its limit is used up", wait_s)
        while not throttle.is_closed:
            if not client.is_ready:
                await client.get_ready()
            began = time.monotonic()
            await claim.mark(mark, batch)
            self._execution.meter.marking_s += time.monotonic() - began
            if mark is not None and claim.is_outdated:
                raise ChunkGivenUp
            if throttle.spacing:
                await throttle.keep_spacing()
            if time.monotonic() >= self._execution.closes_at:
                raise Interrupted(
                    Trouble.OUT_OF_HOURS, "its hours have ended; it goes on when they begin again"
                )
            if claim.may_send and not throttle.is_closed:
                return
            await throttle.wait(_LEASE_POLL_S)
        raise Interrupted(Trouble.HALTED)

    async def rest(self) -> None:
        await self._store_before_wait(self._execution.gate.terms.rest_s)
        await self._execution.gate.rest(self.throttle)

    async def _wait_for_turn(self, *, may_give_up: bool) -> None:
        gate = self._execution.gate
        if not self._claim.is_stored:
            await self._store_before_wait(gate.terms.rest_s + gate.last_wait_s)
        if not await gate.wait_for_turn(self.throttle, may_give_up=may_give_up):
            raise ChunkGivenUp

    async def _wait_for_slot(self, seconds: float) -> None:
        slot = time.monotonic() + seconds
        self._execution.meter.paced_s += max(0, seconds)
        await self._store_before_wait(seconds)
        await self.throttle.wait(slot - time.monotonic())

    async def _store_before_wait(self, seconds: float) -> None:
        if seconds > _LONGEST_UNSTORED_WAIT_S:
            await self._claim.mark(None)
