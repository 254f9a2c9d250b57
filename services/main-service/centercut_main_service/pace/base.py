"""The service's call times while the run does not load it, and how a stage compares with them."""

from math import exp, hypot, log

from centercut_main_service.pace.drift import Drift
from centercut_main_service.pace.stage import LEAST_LAGS, MOST_LAGS, QUICK_S, Stage

_LEAST_TARGET, _MOST_TARGET = 0.04, 0.11
_TARGET_A_SPREAD = 0.3
_NODE_JITTER_S = 0.003
_FEW_CALLS = 2.5
# A call too many slows a tiny window by nearly its share. A rise far below that is the base's own error.
_OF_ONE_CALLS_SHARE = 0.25


class Base:
    def __init__(self, stage: Stage, drift: Drift | None = None) -> None:
        self._stage = stage
        self._drift = drift or Drift()

    @property
    def target(self) -> float:
        """The rise to aim at: a queue so short that it is lost in the spread of the service's own times."""
        unnoticed = max(_TARGET_A_SPREAD * self._stage.spread, _NODE_JITTER_S / self._stage.mean_s)
        return min(_MOST_TARGET, max(_LEAST_TARGET, unnoticed))

    def target_at(self, size: float) -> float:
        """With few workers, the same rise comes from fewer and longer waits, which customers notice more."""
        return max(_LEAST_TARGET, self.target * size / (size + _FEW_CALLS), _OF_ONE_CALLS_SHARE / size)

    @property
    def is_quick(self) -> bool:
        return self._stage.level <= log(QUICK_S)

    def headroom(self, stage: Stage) -> float:
        """By what factor a quick service's calls could be slowed, and still not count as queued."""
        return exp(self._free_level(stage) - stage.level) if self.is_quick else 1

    def rise(self, stage: Stage, errors: float = 0) -> float:
        """How much slower the stage's calls were, less so many standard errors and the nodes' own delay."""
        if self._stage.is_quick:
            return (
                max(0, stage.level_without(MOST_LAGS) - self._free_level(stage))
                - max(errors, 2) * stage.error
            )
        rise = stage.level - self._stage.level
        if rise > 0:
            rise = min(rise, stage.level_without(MOST_LAGS) - self._stage.level_without(LEAST_LAGS))
            rise = max(0, rise - self._drift.allowance)
        return rise - max(errors, self._least_errors(stage)) * self._error(stage)

    def is_near(self, stage: Stage) -> bool:
        """It is no slower, even with no allowance for the nodes: so no queue can hide in it."""
        rise = stage.level - max(log(QUICK_S), self._stage.level)
        return rise <= self.target / 2 + self._least_errors(stage) * self._error(stage)

    def is_above(self, stage: Stage) -> bool:
        return self._stage.level - stage.level > 2.5 * self._error(stage) + _LEAST_TARGET

    def move_to(self, stage: Stage) -> float:
        """How far it would move by learning the stage; 0 if chance explains that."""
        has_moved = self.is_above(stage) or Base(self._stage).rise(stage, errors=2) > _LEAST_TARGET
        return stage.level - self._stage.level if has_moved else 0

    def learn(self, stage: Stage) -> None:
        """The stage has no queue in it. What was known before is kept as far as it agrees."""
        if self.is_quick and stage.level > self._stage.level and self.rise(stage) <= self.target:
            return
        if stage is not self._stage and abs(stage.level - self._stage.level) < 2.5 * self._error(stage):
            stage.take_in(self._stage, at_most=4 * stage.count)
        self._stage = stage

    def _free_level(self, stage: Stage) -> float:
        """Threads that wait longer for their own commits than for a quick service are held up at home."""
        return log(max(QUICK_S, stage.marking_s / stage.count * self.is_quick))

    def _error(self, stage: Stage) -> float:
        return hypot(stage.error, self._stage.error)

    def _least_errors(self, stage: Stage) -> float:
        """Where times vary widely, a false alarm is likelier, and a short queue matters less."""
        return 2.5 * min(1, max(self._stage.spread, stage.spread) ** 2)
