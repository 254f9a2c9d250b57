"""The steps between a thread and each of its calls: pace, token, mark, lease."""

import time

from centercut_processing_service.claim import Claim
from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.shifts import Shift
from centercut_processing_service.transport import Reply
from centercut_processing_service.verdicts import Verdict
from centercut_shared.models.chunk import Trouble

# Before a longer wait, the last outcome is stored rather than kept for the next mark.
_LONGEST_UNSTORED_WAIT_S = 0.05
_LEASE_POLL_S = 0.1


class Sender:
    def __init__(self, shift: Shift, claim: Claim) -> None:
        self._shift = shift
        self._claim = claim
        self.gate = shift.gate
        self.call_s = 0.0

    async def send(self, seq: int, url: str, body: bytes, *, resend_by: float | None = None) -> Verdict:
        """Raises `Interrupted` if the record was not taken. A resend is in doubt already: no mark."""
        shift, caller = self._shift, self._shift.caller
        for is_last_try in (caller.token is None, True):
            await self.clear_for_call(seq if resend_by is None else None)
            if resend_by is not None and time.monotonic() > resend_by:
                return Verdict("in_doubt", None, "not sent again", "IDEMPOTENCY_WINDOW_PASSED")
            token = caller.token.value if caller.token else ""
            began = shift.last_call_at = time.monotonic()
            exchange = await caller.send(seq, url, body)
            self.call_s = time.monotonic() - began
            if is_last_try or not (isinstance(exchange, Reply) and exchange.status == 401):
                break
            assert caller.token
            await caller.token.replace(token)
        verdict = caller.judge.verdict(exchange)
        shift.call_times.observe(self.call_s)
        return verdict

    async def clear_for_call(self, mark: int | None) -> None:
        """Returns with nothing left to await: the call must follow at once."""
        gate, claim, token = self.gate, self._claim, self._shift.caller.token
        if gate.pace:
            await self._wait_for_slot(gate.pace.reserve())
        while not gate.is_closed:
            if token:
                await token.renew_if_due()
            await claim.mark(mark)
            if gate.spacing:
                await gate.wait(gate.spacing.reserve())
            if claim.may_send and not gate.is_closed:
                return
            await gate.wait(_LEASE_POLL_S)
        raise Interrupted(Trouble.HALTED)

    async def _wait_for_slot(self, seconds: float) -> None:
        slot = time.monotonic() + seconds
        if seconds > _LONGEST_UNSTORED_WAIT_S:
            await self._claim.mark(None)
        await self.gate.wait(slot - time.monotonic())
