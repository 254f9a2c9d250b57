"""When the service took how many calls, since it last made the run slow down."""

from collections import defaultdict
from math import floor

_SLOT_S = 0.02
_LOOK_BACK_S, _LOOK_BACK_CALLS = 12, 40
# Fewer calls than this say little about a rate.
_LEAST_CALLS = 12
_LONGEST_READING_S = 1


class Intake:
    def __init__(self, began: float) -> None:
        self.began = began
        self.total = 0.0
        self._slots: defaultdict[int, float] = defaultdict(float)
        self._forget_at = began + 2 * _LOOK_BACK_S

    def add(self, start: float, end: float, calls: float) -> None:
        """Readings come late, and from each node at its own time: so they count for the time they cover."""
        if not calls:
            return
        self.total += calls
        first, last = self._place(max(start, end - _LONGEST_READING_S)), self._place(end) + 1e-6
        for slot in range(floor(first), floor(last) + 1):
            self._slots[slot] += calls * (min(last, slot + 1) - max(first, slot)) / (last - first)
        if end > self._forget_at:
            self._forget(end)

    def best_rate(self, end: float, saved_s: float) -> float:
        """The least limit that would have let these calls through, had it saved up so many seconds' worth.

        Each stretch up to the end proves such a rate, so a time when the run itself was slow does no harm.
        """
        best = calls = 0.0
        for slot in sorted(self._slots, reverse=True):
            calls += self._slots[slot]
            if calls >= min(_LEAST_CALLS, self.total) - 1e-3:
                seconds = max(0, end - self.began - slot * _SLOT_S) + saved_s
                # Nodes do not take turns, so a call may be refused just for coming right after another.
                best = max(best, (calls + (self.total >= _LEAST_CALLS)) / seconds)
        return best

    def _place(self, moment: float) -> float:
        return max(0, moment - self.began) / _SLOT_S

    def _forget(self, now: float) -> None:
        self._forget_at, calls = now + _LOOK_BACK_S, 0.0
        for slot in sorted(self._slots, reverse=True):
            if calls >= _LOOK_BACK_CALLS and slot < self._place(now - _LOOK_BACK_S):
                del self._slots[slot]
            else:
                calls += self._slots[slot]
