"""Tells waits that a rate limit asks for from those that come whatever the rate.

From one wait to the next, a limit lets more calls through the slower they come. A wait that comes too soon
for that puts the limit in question, and the run tries without one. A true limit then lets through far
fewer, and about as many each time.
"""

from collections import deque
from dataclasses import dataclass
from math import inf

_CLEARLY_FEWER, _FAR_FEWER = 0.8, 0.05
_NO_FASTER, _ODD_CALLS, _TELLING_CALLS = 1.03, 2, 6
# Chance makes so many stretches this alike less than once in a hundred times.
_ALIKE_STRETCHES, _ALIKE = 5, 1.7


@dataclass(frozen=True)
class Stretch:
    """The calls that were accepted between two waits."""

    calls: float
    seconds: float
    wait_s: float

    @property
    def proven_rate(self) -> float:
        return self.calls / (self.seconds + self.wait_s)

    def least_calls_at(self, rate: float) -> float:
        """What any token bucket that allowed this stretch would let through, up to this rate."""
        if self.calls < _TELLING_CALLS or rate * self.seconds > _NO_FASTER * self.calls:
            return 0
        if rate <= self.proven_rate:
            return inf
        return max(self.calls, self.proven_rate * self.wait_s * rate / (rate - self.proven_rate))


class StrayWaits:
    def __init__(self) -> None:
        self.are_suspected = False
        self._best: Stretch | None = None
        self._unpaced: deque[float] = deque(maxlen=_ALIKE_STRETCHES)

    def count(self, stretch: Stretch, limit: float) -> None:
        """With the limit that was in force at its end."""
        best = self._best
        if best and self.are_suspected:
            if self._shows_a_limit(stretch.calls, best):
                self.are_suspected, self._best = False, stretch
        elif best and stretch.calls + _ODD_CALLS < _CLEARLY_FEWER * best.least_calls_at(limit):
            self.are_suspected = True
            self._unpaced.clear()
        elif not best or stretch.proven_rate > best.proven_rate:
            self._best = stretch

    def _shows_a_limit(self, calls: float, best: Stretch) -> bool:
        unpaced = self._unpaced
        unpaced.append(calls)
        if len(unpaced) == 1:
            return calls < _FAR_FEWER * best.calls
        return len(unpaced) == _ALIKE_STRETCHES and max(unpaced) <= _ALIKE * min(unpaced)
