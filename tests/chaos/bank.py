import asyncio
import time

from tests.chaos.faults import LEASE_S
from tests.harness.receiver import APPLY_AND_CUT, CUT, reply

TIMEOUT_S = 5


def _is_awaited(call):
    """A call that hangs for as long as a lease may have lost its node to a freeze, and its thread with it."""
    return call.request.transport is not None and time.monotonic() - call.at < LEASE_S * 0.8


class Bank:
    """Gives the receiver its moods, and counts the calls that a living caller is waiting for."""

    def __init__(self, receiver):
        self.receiver = receiver
        self.rejecting_execution = None
        self.latency_s = 0.12
        self.mishaps = []
        # Records whose doubt is the bank's own doing.
        self.spoilt = []
        self.most_awaited = 0
        self.uncounted_until = 0
        self._open_calls = {}
        receiver.behave = self._behave

    async def _behave(self, call):
        self._open_calls[id(call)] = call
        if time.monotonic() > self.uncounted_until:
            awaited = sum(_is_awaited(other) for other in self._open_calls.values())
            self.most_awaited = max(self.most_awaited, awaited)
        try:
            await asyncio.sleep(self.latency_s)
            if call.n % 97 == 0 and call.headers["X-Centercut-Execution"] == str(self.rejecting_execution):
                return reply(422, "NO_FUNDS")
            return await self._mishap(call) if self.mishaps else None
        finally:
            del self._open_calls[id(call)]

    async def _mishap(self, call):
        self.spoilt.append(call.n)
        mishap = self.mishaps.pop()
        if mishap != "hang":
            return mishap
        await asyncio.sleep(TIMEOUT_S + 1)
        return None

    def drop(self):
        self.mishaps += [CUT, APPLY_AND_CUT, APPLY_AND_CUT]

    def hang(self):
        self.mishaps += ["hang"] * 2
