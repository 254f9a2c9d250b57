"""Lets one revision's calls out of this node: at its pace, and until it is closed."""

import asyncio
import time
from collections.abc import Callable

from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.chunk import ChunkOrder, Trouble
from centercut_shared.platform.loops import wait_for

# Timers fire late; slots missed by this little are still used.
CATCH_UP_S = 0.02
# With the catching up, a second then holds 5% more calls at most.
_SPACING_SLACK = 1.05 / (1 + CATCH_UP_S)


class Pacer:
    def __init__(self, rate: float, first_slot: float, clock: Callable[[], float] | None = None) -> None:
        self._clock = clock or time.monotonic
        self._interval = 1 / rate
        self._next_slot = first_slot

    def reserve(self) -> float:
        """Take the next slot, and say how long it is until then."""
        now = self._clock()
        slot = max(self._next_slot, now - CATCH_UP_S)
        self._next_slot = slot + self._interval
        return slot - now


class Throttle:
    """`pace` comes before the mark, so that a waiting record is not in doubt if the node dies.
    `spacing` comes after it, and spreads out the calls that one slow commit has bunched up.
    """

    def __init__(self, order: ChunkOrder, last_call_at: float) -> None:
        self.revision = order.revision
        self.is_closed = False
        self._closed = asyncio.Event()
        self.pace: Pacer | None = None
        self.spacing: Pacer | None = None
        if order.rate:
            first_slot = max(time.monotonic() + order.rate_offset_s, last_call_at + 1 / order.rate)
            self.pace = Pacer(order.rate, first_slot)
            self.spacing = Pacer(order.rate * _SPACING_SLACK, 0)

    def close(self) -> None:
        self.is_closed = True
        self._closed.set()

    async def keep_spacing(self) -> None:
        """A slot that a stall of this process has let pass is gone, or its calls would leave at once."""
        while self.spacing and (seconds := self.spacing.reserve()) > 0:
            slot = time.monotonic() + seconds
            await self.wait(seconds)
            if time.monotonic() - slot <= CATCH_UP_S:
                return

    async def wait(self, seconds: float) -> None:
        if seconds > 0 and not self.is_closed:
            await wait_for(self._closed, seconds)
        self.raise_if_closed()

    def raise_if_closed(self) -> None:
        if self.is_closed:
            raise Interrupted(Trouble.HALTED)
