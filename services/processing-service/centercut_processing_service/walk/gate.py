"""Where a run's threads on this node wait for their turn, while the driver's terms hold them back."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, inf

from centercut_processing_service.walk.meter import Meter
from centercut_processing_service.walk.throttle import CATCH_UP_S, Throttle
from centercut_shared.contracts.job import MAX_THREADS
from centercut_shared.contracts.pace import Terms
from centercut_shared.platform.loops import wait_for

# How often the first in line looks whether its revision has been closed.
_LOOK_EVERY_S = 0.1


class Places:
    """The gate's counts and slots. There are `at_once` places, and a thread that does not wait has one."""

    def __init__(self) -> None:
        self.terms = Terms(0, 0, 0, MAX_THREADS, None)
        # The threads that have a lane, and those of them that rest or stand in line.
        self.walking = self.waiting = 0
        self._some_slot, self._last_slot = 0.0, -inf

    def accept(self, terms: Terms, now: float) -> None:
        self.terms, self._some_slot = terms, now + terms.slot_in_s

    @property
    def is_open(self) -> bool:
        """Whether a thread may go straight on."""
        return not (self.terms.rate or self.waiting or self.terms.at_once < self.terms.threads)

    @property
    def is_crowded(self) -> bool:
        return self.walking > self.terms.threads

    @property
    def free_places(self) -> int:
        return min(max(1, self.terms.at_once), self.walking) - (self.walking - self.waiting)

    def take_slot(self, now: float, came_at: float) -> float:
        """Says how long it is until then. A thread that is late does not go at once, but takes the next
        slot: or it could meet another node's call, and a service that allows no burst would refuse it."""
        if not (rate := self.terms.rate):
            return 0
        earliest = max(self._last_slot + 0.5 / rate, came_at, now - CATCH_UP_S)
        self._last_slot = self._some_slot + ceil((earliest - self._some_slot) * rate) / rate
        return self._last_slot - now


class Gate(Places):
    """First come, first served. Only the first has a slot, so a new rate holds at once for all the others."""

    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self._meter = meter
        self._first = asyncio.Lock()
        self._moved = asyncio.Event()
        # How long the last thread to get its turn had stood in line. The next will wait about as long.
        self.last_wait_s = 0.0

    def accept(self, terms: Terms, now: float) -> None:
        super().accept(terms, now)
        self._moved.set()

    def leave(self) -> None:
        self.walking -= 1
        self._moved.set()

    async def rest(self, throttle: Throttle) -> None:
        with self._standing_aside():
            await throttle.wait(self.terms.rest_s)

    async def wait_for_turn(self, throttle: Throttle, *, may_give_up: bool) -> bool:
        """False if the thread is one too many, and should hand its lane back."""
        throttle.raise_if_closed()
        came_at = time.monotonic()
        with self._standing_aside():
            async with self._first:
                while not (throttle.is_closed or self.free_places > 0):
                    self._moved.clear()
                    await wait_for(self._moved, _LOOK_EVERY_S)
                throttle.raise_if_closed()
                if may_give_up and self.is_crowded:
                    return False
                free_before, seconds = self.free_places, self.take_slot(time.monotonic(), came_at)
                await throttle.wait(seconds)
                # The driver learns from this that the rate, and not the window, holds the run back.
                self._meter.paced_s += max(0, seconds) * max(0, free_before + self.free_places) / 2
                self.last_wait_s = time.monotonic() - came_at
                return True

    @contextmanager
    def _standing_aside(self) -> Iterator[None]:
        self.waiting += 1
        self._moved.set()
        try:
            yield
        finally:
            self.waiting -= 1
