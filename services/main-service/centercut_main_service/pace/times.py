"""How long calls take: in one stage of the window, and what the stages so far lead one to expect.

A level is the logarithm of a time. So levels differ by shares, and a few very slow calls weigh little.
"""

from dataclasses import dataclass
from math import exp, log, sqrt

from centercut_shared.contracts.pace import Calls

# Below this, a call's time is mostly the node's own, and never counts as a queue.
QUICK_S = 0.005
# A call waits for its node several times: to be sent, and for its answer's head and body to be seen.
_LAGS = 3
# Calls may be slower than the base by this share. The more their times are spread anyway, the less a wait
# shows, so these parts of the spread and of its square are added.
_TOLERANCE, _OF_SPREAD, _OF_VARIANCE = 0.02, 0.17, 1 / 3
# How much one stage renews of the spread and the base, and of the chance and the usual level.
_LEARNING, _SLOW_LEARNING = 0.3, 0.1
# A standstill holds up some of a stage's calls and not the others, which adds this much to their spread.
_STANDSTILL = 0.55
# A stage is unusually slow if its level is so far above the usual one, beyond twice the chance.
_UNUSUAL = 0.1


@dataclass
class Stage:
    """The calls that began while the window had one size."""

    size: int
    began: float
    epoch: int
    is_dip: bool = False
    # The answers that it takes to judge it.
    wanted: float = 0
    is_repeat: bool = False
    count: int = 0
    timed_out: int = 0
    logs: float = 0
    squared_logs: float = 0
    lag_s: float = 0
    marking_s: float = 0

    def add(self, calls: Calls) -> None:
        self.count += calls.answered
        self.timed_out += calls.timed_out
        self.logs += calls.logs
        self.squared_logs += calls.squared_logs
        self.lag_s += calls.lag_s
        self.marking_s += calls.marking_s

    def again(self, now: float, epoch: int) -> "Stage":
        return Stage(self.size, now, epoch, self.is_dip, self.wanted, is_repeat=True)

    @property
    def call_s(self) -> float:
        return exp(self.logs / self.count)

    @property
    def service_s(self) -> float:
        """The typical time, less the nodes' own delay."""
        return max(QUICK_S, self.call_s - _LAGS * self.lag_s / self.count)

    @property
    def spread(self) -> float:
        return sqrt(max(0, self.squared_logs / self.count - (self.logs / self.count) ** 2))


class Expectation:
    def __init__(self, first: Stage) -> None:
        self._is_quick = first.service_s <= QUICK_S
        # The level with no queue: as of the latest dip, and over many dips.
        self.base = self.usual = self.level(first)
        self._spread = first.spread
        # How far the level moves from one stage to the next, for reasons that are not the run's.
        self.chance = _LEARNING * first.spread
        # The dips since any stage was as quick as usual.
        self.slow_dips = 0

    @property
    def tolerance(self) -> float:
        """How far a level may be above the base."""
        return _TOLERANCE + _OF_SPREAD * self._spread + _OF_VARIANCE * self._spread**2 + self.chance

    def level(self, stage: Stage) -> float:
        """Threads that wait longer for their own commits than for a quick service are held up at home."""
        is_at_home = self._is_quick and stage.service_s < stage.marking_s / stage.count
        return log(QUICK_S if is_at_home else stage.service_s)

    def is_disturbed(self, stage: Stage) -> bool:
        """Whether the service seems to have stood still meanwhile, which says nothing about a queue."""
        return stage.spread > self._spread + _STANDSTILL

    def learn(self, stage: Stage, last: Stage) -> None:
        self._is_quick |= stage.service_s <= QUICK_S
        level = self.level(stage)
        if step := log(stage.size / last.size):
            # A queue moves the times with the calls, and at most in proportion. The rest is chance.
            change = level - self.level(last)
            unexplained = max(0, change - max(0, step), min(0, step) - change)
            self.chance += _SLOW_LEARNING * (min(1, unexplained) - self.chance)
        is_unusual = level - self.usual > _UNUSUAL + 2 * self.chance
        self.slow_dips = self.slow_dips + stage.is_dip if is_unusual else 0
        if stage.is_dip:
            self.base = level
            self._spread += _LEARNING * (stage.spread - self._spread)
            self.usual += _SLOW_LEARNING * (level - self.usual) * (not self.slow_dips)

    def lower_base(self, level: float) -> None:
        self.base += _LEARNING * min(0, level - self.base)
