"""What a node sees of the online service, kept until the driver next hears from it."""

import time
from collections import Counter, defaultdict
from math import log
from operator import mul

from centercut_processing_service.walk.lag import Lag
from centercut_shared.contracts.pace import Calls, DeadEnds, Readings

_SHORTEST_CALL_S = 1e-5
_DEAD_ENDS_A_REPORT = 20


class Meter:
    def __init__(self, lag: Lag) -> None:
        self._lag = lag
        self._last_taken = time.monotonic(), lag.total_s, lag.count
        self.sent = self.in_doubt = self.doubts_in_a_row = 0
        self.paced_s = self.marking_s = 0.0
        self._mark_s = 0.0
        # All by the epoch in which the calls began.
        self.refused: Counter[int] = Counter()
        self.timed_out: Counter[int] = Counter()
        self._times: defaultdict[int, list[float]] = defaultdict(list)
        self._dead_ends: DeadEnds | None = None
        self._row_is_broken = self._has_broken_a_row = False

    def answered(self, epoch: int, seconds: float, *, breaks_row: bool = True) -> None:
        self._times[epoch].append(seconds or _SHORTEST_CALL_S)
        self.doubts_in_a_row = 0
        self._row_is_broken |= breaks_row

    def dead_end(self, status: int, code: str | None) -> bool:
        """Says whether the driver should hear of it at once."""
        row = self._dead_ends = self._row() or DeadEnds()
        if row.count and row.code != code:
            row = self._dead_ends = DeadEnds(is_new_row=True)
        row.status, row.code, row.count = status, code, row.count + 1
        return not self._has_broken_a_row or row.count >= _DEAD_ENDS_A_REPORT

    def take(self) -> Readings:
        now, lag = time.monotonic(), self._lag
        (since, lag_total_s, lag_count), self._last_taken = self._last_taken, (now, lag.total_s, lag.count)
        lag_s = max(lag.usual_s, (lag.total_s - lag_total_s) / max(1, lag.count - lag_count))
        if self.sent:
            self._mark_s, self.marking_s = self.marking_s / self.sent, 0
        calls = [self._calls(epoch, lag_s) for epoch in {*self._times, *self.refused, *self.timed_out}]
        readings = Readings(calls, self.sent, self.in_doubt, self.paced_s, self._row(), now - since)
        self.sent = self.in_doubt = 0
        self.paced_s, self._dead_ends = 0, None
        self.refused.clear()
        self.timed_out.clear()
        return readings

    def _row(self) -> DeadEnds | None:
        if self._row_is_broken:
            self._row_is_broken, self._has_broken_a_row = False, True
            return DeadEnds(is_new_row=True)
        return self._dead_ends

    def _calls(self, epoch: int, lag_s: float) -> Calls:
        times = self._times.pop(epoch, [])
        logs = list(map(log, times))
        sums = sum(times), sum(logs), sum(map(mul, logs, logs)), lag_s * len(times)
        return Calls(
            epoch, len(times), self.refused[epoch], *sums, self.timed_out[epoch], self._mark_s * len(times)
        )
