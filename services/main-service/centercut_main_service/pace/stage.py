"""The call times seen at one size of the window.

They are compared as means of logarithms: a difference is then a ratio, and a long tail weighs little.
"""

from dataclasses import dataclass
from math import exp, inf, log, sqrt

from centercut_shared.contracts.pace import Calls

# A few equal times are no proof that the next will be the same.
_PRIOR_SQUARES = 0.01
_LEAST_COUNT = 4
# Below this, a call's time is mostly the node's own.
QUICK_S = 0.005
# A call waits for its node several times: to be sent, and for its answer's head and body to be seen.
LEAST_LAGS, MOST_LAGS = 2, 4
_IDLE_LAG_S = 0.0005
# Where calls take longer, a search that waited for many rounds of them would cost minutes.
_SLOW_S, _SLOW_ROUNDS = 1, 1.2


@dataclass
class Stage:
    size: float
    epoch: int
    began: float
    # From the stage before, since this one's first answers are its quickest, and would mislead.
    expected_s: float = 0
    expected_spread: float = 0
    size_before: float = 0
    count: int = 0
    seconds: float = 0
    logs: float = 0
    squared_logs: float = 0
    lag_s: float = 0
    marking_s: float = 0
    timed_out: int = 0
    # The stage that has taken it in. Its slowest calls may come back only after that.
    heir: "Stage | None" = None

    def followed_by(self, size: float, epoch: int, now: float) -> "Stage":
        if not self.count:
            return Stage(size, epoch, now)
        return Stage(size, epoch, now, self.mean_s, 0.8 * self.spread, self.size)

    def add(self, calls: Calls) -> None:
        self.count += calls.answered
        self.seconds += calls.seconds
        self.logs += calls.logs
        self.squared_logs += calls.squared_logs
        self.lag_s += calls.lag_s
        self.marking_s += calls.marking_s
        if self.heir:
            self.heir.add(calls)

    def take_in(self, other: "Stage", at_most: int) -> None:
        count = min(other.count, at_most)
        part = count / other.count
        sums = part * other.seconds, part * other.logs, part * other.squared_logs, part * other.lag_s
        self.add(Calls(0, count, 0, *sums, marking_s=part * other.marking_s))
        other.heir = self

    @property
    def mean_s(self) -> float:
        return self.seconds / self.count

    @property
    def level(self) -> float:
        return self.logs / self.count

    @property
    def mean_lag_s(self) -> float:
        return self.lag_s / self.count

    def level_without(self, lags: float) -> float:
        """If each call has waited so many times for its own node."""
        return log(max(QUICK_S, exp(self.level) - lags * max(0, self.mean_lag_s - _IDLE_LAG_S)))

    @property
    def is_quick(self) -> bool:
        return self.level_without(MOST_LAGS) <= log(QUICK_S)

    @property
    def is_slow(self) -> bool:
        return max(self.mean_s, self.expected_s) > _SLOW_S

    @property
    def spread(self) -> float:
        squares = max(0, self.squared_logs - self.logs * self.level) + _PRIOR_SQUARES
        return max(self.expected_spread, sqrt(squares / max(1, self.count - 1)))

    @property
    def error(self) -> float:
        """The standard error of `level`."""
        return self.spread / sqrt(self.count) if self.count >= _LEAST_COUNT else inf

    def rounds(self, now: float) -> float:
        """Its age, in call times."""
        return (now - self.began) / max(self.mean_s, self.expected_s)

    def is_glimpsed(self, now: float) -> bool:
        """As many calls are back as it has added, and those are the ones that would have queued."""
        added = round(self.size) - round(self.size_before)
        return self.count >= max(_LEAST_COUNT, added) and self.rounds(now) >= _SLOW_ROUNDS + 2 * self.spread

    def is_measured(self, now: float, error: float, rounds: tuple[float, float]) -> bool:
        """After the most rounds; or sooner, if its error is that small and few slow calls are missing."""
        if self.count < max(_LEAST_COUNT, min(self.size, 16)):
            return False
        least, most = rounds
        return self.rounds(now) >= (min(most, least + 15 * self.spread**2) if self.error <= error else most)
