"""The service's room: how many of the run's calls it can work on at once, as far as their times tell.

Up to its room, a service takes its own time over a call. Beyond it calls queue, and their time grows in
proportion to their number. Neither the room nor the service's own time can be seen, so the run keeps a
guess for each room that there could be. After each stage of the window, a guess gains weight in so far as
it foretold the stage's times (Bayes' rule). A guess at a small room thus loses when fewer calls are no
quicker, and a guess at a large one when more calls are slower.

A level is the logarithm of a time. So levels differ by shares, and a few very slow calls weigh little.

The constants here and in `window.py` were fitted to simulated services. They trade rate against the other
customers' times, so judge a change with `make bench ARGS=generated_services`.
"""

from bisect import bisect
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import exp, log, sqrt
from operator import mul

from centercut_shared.contracts.job import MAX_THREADS

# The rooms that are guessed at, in steps of about a ninth.
_STEP = 0.11
_ROOMS = [exp(_STEP * place) for place in range(round(log(2 * MAX_THREADS) / _STEP))]
# Beforehand each is as likely as the next, except that those below this size are ever rarer.
_SMALL_ROOM = 12
_ODDS = [min(1, room / _SMALL_ROOM) for room in _ROOMS]
_PRIOR = [odds / sum(_ODDS) for odds in _ODDS]
# A queue takes time to build and to drain, so only this part of a change shows within one stage.
_SHOWS = 0.6
# Any level at all has this likelihood, so one freak stage cannot rule a guess out.
_FREAK = 0.002
# A stage's level is less sure than its number of calls suggests, since calls that overlap share their
# luck: its variance is so many times larger. However many they are, it is only sure to the second share.
_SHARED_LUCK, _LEAST_ERROR = 3.3, 0.01
# How much one stage renews of the wandering that is expected. A surprise is a squared miss over its variance.
# It counts up to the second number, which makes it the third on average if the wandering is as expected.
_LEARNING, _MOST_SURPRISE, _MEAN_SURPRISE = 0.3, 4, 0.9


@dataclass(frozen=True)
class Temper:
    """How a kind of service changes from one stage to the next."""

    # How likely it is at first, and the share by which its own time is then taken to wander.
    chance: float
    wander: float
    # The chances that its room goes one step up or down, that it leaps anywhere, and that the service
    # turns into the other kind.
    grows: float
    shrinks: float
    leaps: float
    turns: float
    # The part of a freak level that is taken for a lasting step in its own time.
    steps: float


# A steady service keeps its own time, so any rise is a queue. A restless one drifts, pauses, or has quick and
# slow records, so only what follows the window's own changes counts. The run weighs both.
# A room that has grown does not show by itself. So it is expected to, and the window keeps feeling for it.
_STEADY = Temper(chance=0.92, wander=0.024, grows=0.077, shrinks=0.04, leaps=0, turns=0.012, steps=0)
_RESTLESS = Temper(chance=0.08, wander=2, grows=0.3, shrinks=0.3, leaps=0.036, turns=0.067, steps=0.65)


@lru_cache(maxsize=256)
def _rises(size: int) -> list[float]:
    """For each room, how much the queue of so many calls raises the level."""
    return [max(0, log(size / room)) for room in _ROOMS]


class Guesses:
    """A guess for each room, at one kind of service. Each follows the level that it would have with no
    queue, its base, by a Kalman filter."""

    def __init__(self, temper: Temper, size: int, level: float, variance: float) -> None:
        self.temper = temper
        self.weights = [temper.chance * weight for weight in _PRIOR]
        self._rises = _rises(size)
        self._bases = [level - rise for rise in self._rises]
        self._base_variance, self._wander_variance = variance, temper.wander**2

    def aged(self, other: "Guesses") -> tuple[list[float], list[float]]:
        """The weights and bases one stage later. Weight that passes to another guess takes its base along,
        which lets a room that has shrunk explain a rise."""
        weights = self._passed_on(self.weights, other.weights, other.temper)
        sums = self._passed_on(self._weighted_bases, other._weighted_bases, other.temper)
        return weights, [total / weight for total, weight in zip(sums, weights, strict=True)]

    def weigh(self, aged: tuple[list[float], list[float]], size: int, level: float, variance: float) -> None:
        """Weighs each guess by how well it foretold the level, and moves its base towards that."""
        base_variance = self._base_variance + self._wander_variance
        miss_variance = base_variance + variance
        gain, peak = base_variance / miss_variance, 1 / sqrt(miss_variance)
        self._rises = [old + _SHOWS * (new - old) for old, new in zip(self._rises, _rises(size), strict=True)]
        self.weights, self._bases, surprises = [], [], 0.0
        for weight, base, rise in zip(*aged, self._rises, strict=True):
            miss = level - base - rise
            surprise = miss * miss / miss_variance
            likelihood = peak * exp(-surprise / 2) + _FREAK
            self.weights.append(weight * likelihood)
            self._bases.append(base + miss * (gain + (1 - gain) * self.temper.steps * _FREAK / likelihood))
            surprises += weight * likelihood * min(surprise, _MOST_SURPRISE)
        self._base_variance = gain * variance
        if self.temper is _RESTLESS:
            change = _LEARNING * base_variance * (surprises / sum(self.weights) - _MEAN_SURPRISE)
            self._wander_variance = max(_LEAST_ERROR**2, self._wander_variance + change)

    @property
    def _weighted_bases(self) -> list[float]:
        return list(map(mul, self.weights, self._bases))

    def _passed_on(self, own: list[float], others: list[float], other: Temper) -> list[float]:
        """An amount for each guess, after the changes that the tempers allow have moved parts of it."""
        turns, leaps = self.temper.turns, self.temper.leaps
        grows, shrinks = self.temper.grows, self.temper.shrinks
        held = [(1 - turns) * mine + other.turns * theirs for mine, theirs in zip(own, others, strict=True)]
        leaping = leaps * sum(held)
        return [
            (1 - leaps) * (here + grows * (below - here) + shrinks * (above - here)) + leaping * prior
            for below, here, above, prior in zip(
                held[:1] + held[:-1], held, held[1:] + held[-1:], _PRIOR, strict=True
            )
        ]


class Room:
    def __init__(self) -> None:
        self._kinds: list[Guesses] = []

    def learn(self, size: int, level: float, variance: float) -> None:
        """Takes in one stage: with `size` calls in flight, their level was measured with this variance."""
        variance = _SHARED_LUCK * variance + _LEAST_ERROR**2
        if not self._kinds:
            self._kinds = [Guesses(temper, size, level, variance) for temper in (_STEADY, _RESTLESS)]
            return
        steady, restless = self._kinds
        for guesses, aged in [(steady, steady.aged(restless)), (restless, restless.aged(steady))]:
            guesses.weigh(aged, size, level, variance)
        total = sum(steady.weights) + sum(restless.weights)
        for guesses in self._kinds:
            guesses.weights = [weight / total for weight in guesses.weights]

    def at_least(self, risk: float) -> float:
        """The room that the service has, but for this chance that it is smaller."""
        steady, restless = self._kinds
        below = [0, *accumulate(map(sum, zip(steady.weights, restless.weights, strict=True)))]
        place = bisect(below, risk) - 1
        within = (risk - below[place]) / (below[place + 1] - below[place])
        return _ROOMS[place] * exp(_STEP * (within - 1 / 2))
