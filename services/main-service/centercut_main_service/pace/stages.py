"""The window's latest stages. Slow calls come back after theirs has ended, and count in it all the same."""

from collections import deque
from collections.abc import Callable

from centercut_main_service.pace.stage import Stage
from centercut_shared.contracts.pace import Calls

_STALLED_ROUNDS, _LEAST_STALLED_S = 10, 0.5


class Stages:
    def __init__(self, first: Stage, next_epoch: Callable[[], int]) -> None:
        self.latest = first
        self._stages = deque([first], maxlen=16)
        self._next_epoch = next_epoch
        self._answered_at = first.began
        self._suspended_at: float | None = None

    def begin(self, now: float, size: float) -> None:
        began = now if self._suspended_at is None else self._suspended_at
        self.latest = self.latest.followed_by(size, self._next_epoch(), began)
        self._stages.append(self.latest)

    def add(self, now: float, calls: Calls) -> Stage | None:
        """Gives the stage in which the calls began."""
        if calls.answered:
            self._answered_at = now
        if stage := next((stage for stage in reversed(self._stages) if stage.epoch <= calls.epoch), None):
            stage.timed_out += calls.timed_out
            if self._suspended_at is None:
                stage.add(calls)
        return stage

    def suspend(self, now: float) -> None:
        """What is measured around an outage is left out, and so is its time."""
        if self._suspended_at is None:
            self._suspended_at = now

    def resume(self, now: float) -> None:
        if self._suspended_at is not None:
            self.latest.began += now - self._suspended_at
            self._suspended_at, self._answered_at = None, now

    def is_stalled(self, now: float) -> bool:
        stage = self.latest
        patience_s = max(_LEAST_STALLED_S, _STALLED_ROUNDS * stage.expected_s)
        return stage.expected_s > 0 and now - max(self._answered_at, stage.began) > patience_s
