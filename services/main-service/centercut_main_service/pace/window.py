"""How many calls a run has in flight: as many as the service takes without a queue.

The window goes through stages, each of one size. It grows while calls take no longer than the base, which is
their time with fewer calls. When they do take longer, it dips for a stage, to measure the base anew, and
comes back. It shrinks only if they are then slower again, and takes a cut back if the next dip is no quicker.
So a service that is slow by itself does not hold it down.
"""

from collections.abc import Callable
from math import exp, log
from random import Random

from centercut_main_service.pace.times import QUICK_S, Expectation, Stage
from centercut_shared.contracts.pace import Calls

FIRST_SIZE = 8
# A stage lasts for so many calls of each thread, and up to twice as many to get so many answers.
# It also outlasts a stall of the machine.
_ROUNDS, _ANSWERS, _LEAST_S = 2, 16, 0.1
# Its length varies by these factors, or it could fall into step with a rhythm of the service or the file.
_LENGTHS = 0.6, 1.6
# A queue ends a stage early, since customers wait too. With this much chance, that takes twice the answers.
_SOME_CHANCE = 0.05
# A dip goes to this part of the size, and further the longer the queue is, down to the second part.
_DIP, _DEEPEST_DIP = 0.7, 0.35
# A base is measured anew after so many stages. At the ceiling, the gaps grow up to the second number.
_BASE_LASTS, _BASE_LASTS_AT_MOST = 6, 32
# The size moves by this part of the difference between the calls' level and what is tolerated.
_GAIN = 0.7
# Growth gets so much bolder with each calm stage, up to this share. Any other stage cuts it to this part.
_BOLDER, _BOLDEST, _TIMID = 1.3, 0.2, 0.3
# The first search, up to a queue or the ceiling, grows by this share. Its stages last for only so many
# calls of each thread. That makes them rough, so they are allowed the third number as a rise.
_SEARCH_GROWTH, _SEARCH_ROUNDS, _SEARCH_TOLERANCE = 0.3, 1.5, 0.15
# The search doubles if a call takes less than this, since a queue is then soon gone. It does so too if a
# call takes more than the second time, since a round of calls is then dear. A stage is then half a round.
_BRIEF_S, _DEAR_S, _DOUBLING = 0.03, 1, 1.0
# A long queue outlasts a dip. After so many unusually slow dips, the window retreats to this part of its
# size, for so many stages at most.
_SLOW_DIPS, _RETREAT, _RETREAT_LASTS = 2, 0.05, 2
# Of the time that calls have to spare before their timeout, the part that one growth may use up.
_SLACK_RISKED = 0.42
# When more than this share of the calls time out, the window is cut to this part.
_TIMED_OUT_SHARE, _AFTER_TIMEOUTS = 0.05, 0.7


class Window:
    def __init__(self, now: float, timeout_s: float, next_epoch: Callable[[], int]) -> None:
        self._timeout_s, self._next_epoch, self._dice = timeout_s, next_epoch, Random(0)
        self._stage = self._last = Stage(FIRST_SIZE, now, 0)
        self._expected: Expectation | None = None
        # The size outside dips, the one before its latest growth, and the share by which it grows next.
        self._working = self._proven = float(FIRST_SIZE)
        self._growth = _BOLDEST
        # The growth of the first search; 0 once that is over.
        self._search = _SEARCH_GROWTH
        # The size and both growths before a cut, until the dip that follows it is judged.
        self._before_cut: tuple[float, float, float] | None = None
        self._stages_since_dip = self._stages_at_ceiling = self._stages_of_retreat = 0
        self._is_used = True
        self.has_met_queue = False

    @property
    def size(self) -> int:
        return self._stage.size

    @property
    def wants_quick_readings(self) -> bool:
        return not self._expected or (self._is_used and (self._stage.is_dip or not self._stages_at_ceiling))

    def observe(self, calls: Calls) -> None:
        if calls.epoch >= self._stage.epoch and self._is_used:
            self._stage.add(calls)

    def update(self, now: float, ceiling: int, *, is_used: bool) -> None:
        """While something else holds the run back, the size has no effect, and no call counts."""
        stage, expected, self._is_used = self._stage, self._expected, is_used
        if not ceiling:
            return
        stage.size, self._working = min(stage.size, ceiling), min(self._working, ceiling)
        # A queue that outlasts the timeout does not show in the times of the calls that were answered.
        if stage.timed_out > max(1, _TIMED_OUT_SHARE * stage.count):
            self._cut_to(max(1, _AFTER_TIMEOUTS * stage.size))
            # This cut is no experiment: to take it back would leave more calls in doubt.
            self._before_cut, self._stages_of_retreat = None, 0
            self._begin(now, None)
        elif not self._is_measured(now, stage, expected):
            return
        elif expected and expected.is_disturbed(stage) and not stage.is_repeat:
            self._stage = stage.again(now, self._next_epoch())
        else:
            dip = self._judge(stage, expected, ceiling) if expected else self._judge_first(stage, ceiling)
            self._last = stage
            self._begin(now, dip)

    def _is_measured(self, now: float, stage: Stage, expected: Expectation | None) -> bool:
        if not expected:
            return stage.count >= stage.size
        if stage.count < stage.size / 2:
            return False
        if self._search == _DOUBLING or (self._search and stage.count >= _SEARCH_ROUNDS * stage.size):
            return True
        has_some = stage.count >= min(stage.size, FIRST_SIZE) * (1 + expected.chance / _SOME_CHANCE)
        if has_some and not stage.is_dip and self._excess(stage, expected) > 0:
            return True
        return stage.count >= stage.wanted and now - stage.began >= _LEAST_S

    def _excess(self, stage: Stage, expected: Expectation) -> float:
        tolerance = max(expected.tolerance, _SEARCH_TOLERANCE if self._search else 0)
        return expected.level(stage) - expected.base - tolerance

    def _judge_first(self, stage: Stage, ceiling: int) -> float | None:
        self._expected = Expectation(stage)
        if _BRIEF_S < stage.call_s < _DEAR_S:
            return _DIP  # The first size may have a queue already.
        self._search = _DOUBLING
        self._grow(stage, self._expected, ceiling)
        return None

    def _judge(self, stage: Stage, expected: Expectation, ceiling: int) -> float | None:
        """Sets the working size. If the next stage is to be a dip, gives its part of that size."""
        if stage.is_dip:
            self._stages_since_dip = 0
            return self._judge_dip(stage, expected)
        expected.learn(stage, self._last)
        self._stages_since_dip += not self._search
        if (excess := self._excess(stage, expected)) > 0:
            self._before_cut = self._working, self._growth, self._search
            # A cut aims at half of the tolerance. Until a dip confirms the queue, it only undoes a growth.
            kept = max(1 / 2, exp(-_GAIN * (excess + expected.tolerance / 2)))
            self._cut_to(max(2, self._working * kept) if self._last.is_dip else self._proven)
            return max(_DEEPEST_DIP, _DIP * exp(-excess))
        self._grow(stage, expected, ceiling)
        is_settled = self.has_met_queue or self._stages_at_ceiling
        lasts = min(_BASE_LASTS_AT_MOST, _BASE_LASTS + self._stages_at_ceiling * 2 / 3)
        is_due = is_settled and self._stages_since_dip >= lasts
        return _DIP if is_due and expected.level(stage) > log(QUICK_S) else None

    def _judge_dip(self, stage: Stage, expected: Expectation) -> float | None:
        before_cut, self._before_cut = self._before_cut, None
        if self._stages_of_retreat:
            return self._judge_retreat(stage, expected)
        expected.learn(stage, self._last)
        if before_cut and expected.level(self._last) - expected.base < expected.tolerance / 2:
            self._working, self._growth, self._search = before_cut  # Fewer calls were no quicker.
        if expected.slow_dips >= _SLOW_DIPS:
            self._stages_of_retreat = _RETREAT_LASTS
            return _RETREAT
        return None

    def _judge_retreat(self, stage: Stage, expected: Expectation) -> float | None:
        """If the usual times come back, the rise was a queue. If not, the service itself has slowed down."""
        level, rise = expected.level(stage), expected.base - expected.usual
        self._stages_of_retreat -= 1
        if level - expected.usual < rise / 2:
            # The base had a part of the queue in it, and the queue's swings had passed for chance.
            self._cut_to(max(2, self._working * exp(-2 * rise)))
            self._stages_of_retreat, expected.chance = 0, expected.chance / 2
        elif self._stages_of_retreat:
            return _RETREAT
        else:
            expected.usual = level
        expected.base, expected.slow_dips = level, 0
        return None

    def _cut_to(self, size: float) -> None:
        if size < self._working:
            self._working, self._stages_at_ceiling = size, 0
        self._proven, self._growth = self._working, _TIMID * self._growth
        self.has_met_queue, self._search = True, 0

    def _grow(self, stage: Stage, expected: Expectation, ceiling: int) -> None:
        """A dip that was slow by chance adds what a quick one cuts, so chance does not wear the size down."""
        rise = expected.level(stage) - expected.base
        room = (expected.tolerance - max(0, rise)) / 2 + max(0, -rise) * self._last.is_dip
        boldness = _BOLDER if rise < expected.tolerance / 2 else _TIMID
        self._growth = min(_BOLDEST, max(_GAIN * room, boldness * self._growth))
        expected.lower_base(expected.level(stage))
        slack = self._timeout_s / (stage.call_s * exp(stage.spread)) - 1
        growth = min(self._search or exp(self._growth) - 1, max(0, _SLACK_RISKED * slack))
        self._proven, self._working = self._working, min(ceiling, self._working * (1 + growth))
        self._stages_at_ceiling = self._stages_at_ceiling + 1 if stage.size == ceiling else 0
        self._search *= stage.size < ceiling

    def _begin(self, now: float, dip: float | None) -> None:
        size = max(1, int(self._working * dip) if dip else round(self._working))
        most_rounds = _ROUNDS + 1 if self._last.count and self._last.call_s > _DEAR_S else 2 * _ROUNDS
        wanted = max(_ROUNDS * size, min(_ANSWERS, most_rounds * size)) * self._dice.uniform(*_LENGTHS)
        self._stage = Stage(size, now, self._next_epoch(), bool(dip), wanted)
