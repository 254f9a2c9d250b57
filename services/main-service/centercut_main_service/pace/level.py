"""The rate that a run aims at: level for long enough to make the next refusals cheap, and then climbing."""

from math import exp, inf

from centercut_main_service.pace.intake import Intake

_BELOW, _KEPT = 0.96, 0.99
_LEAST_RATE = 0.1
# It stays level for so many calls; or, after a wait, for fewer and for so many times that wait.
_LEVEL_CALLS, _LEVEL_CALLS_AFTER_A_WAIT, _LEVEL_WAITS = 300, 50, 10
_LEAST_LEVEL_S, _MOST_LEVEL_S = 1.5, 60
# A climb is in powers of e, and gets steeper with each step. At the top, the limit is lifted.
_CLIMB, _STEEPER, _TOP = 0.4, 0.15, 6
# A step takes a second, or this many calls if that is longer.
_STEP_CALLS = 8
# What the service is first taken to save up. Too little is the cheaper mistake: the more that it saves,
# the less a wait loses. Refusals without a wait cost so little that it pays to assume less still.
_SAVED_S, _SAVED_WITHOUT_A_WAIT_S = 0.1, 0.07
# A shorter stretch measures only what was saved up. Without a wait, another try is cheap.
TELLING_S = 0.25
_TELLING_CALLS, _TELLING_CALLS_AFTER_A_WAIT = 24, 8


class Level:
    def __init__(self) -> None:
        self._rate: float | None = None
        self.climbs_from = -inf
        # The last level that the service put up with to its end.
        self._proven = 0.0
        self._saved_s = _SAVED_S

    def at(self, now: float) -> float | None:
        if self._rate is None:
            return None
        steps = max(0, now - self.climbs_from) * min(1, self._rate / _STEP_CALLS)
        climb = steps * (_CLIMB + _STEEPER * steps)
        return self._rate * exp(climb) if climb < _TOP else None

    def lower(self, now: float, intake: Intake, refused_at: float, wait_s: float, strays: float) -> None:
        """To just below what the service took. `strays` is the share that it refuses at any rate."""
        if intake.total <= 0:
            return
        limit, seconds = self.at(refused_at), refused_at - intake.began
        calls = _TELLING_CALLS_AFTER_A_WAIT if wait_s else _TELLING_CALLS
        is_telling = seconds > TELLING_S and (intake.total >= calls or seconds > _LEAST_LEVEL_S)
        if limit and (refused_at < self.climbs_from or not is_telling):
            taken, floor = self._when_too_high(intake.total, seconds, wait_s, limit)
        else:
            taken, floor = self._after_a_climb(intake, refused_at, wait_s)
        rate = self._rate = max(_LEAST_RATE, floor, _BELOW * min(limit or inf, taken / (1 - strays)))
        calls = _LEVEL_CALLS_AFTER_A_WAIT if wait_s else _LEVEL_CALLS
        level_s = max(_LEAST_LEVEL_S, _LEVEL_WAITS * wait_s, min(_MOST_LEVEL_S, calls / rate))
        # A first refusal may be a closure or chance, so after it the search goes on.
        self.climbs_from = now + (level_s if limit and is_telling else 0)

    def _when_too_high(
        self, calls: float, seconds: float, wait_s: float, limit: float
    ) -> tuple[float, float]:
        """The service has taken all that it could all along, with what it saved up during the wait."""
        taken = calls / (seconds + min(wait_s, self._saved_s))
        self._saved_s = min(2 * self._saved_s, max(1, wait_s) / 2)
        floor, self._proven = self._proven if self._proven < _BELOW * limit else 0, 0
        return taken, floor

    def _after_a_climb(self, intake: Intake, refused_at: float, wait_s: float) -> tuple[float, float]:
        has_lasted = self.at(refused_at) and self.climbs_from > intake.began
        self._proven = _KEPT * self._rate if self._rate and has_lasted else 0
        self._saved_s = _SAVED_S
        return intake.best_rate(refused_at, _SAVED_S if wait_s else _SAVED_WITHOUT_A_WAIT_S), self._proven
