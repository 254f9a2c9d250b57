"""How many calls a run has in flight: as many as the service has room for.

The window goes through stages, each of one size, and each stage's times tell more of the room (`room.py`).
The window grows by steps to near a cautious guess at the room. While the room may well be smaller, every
other stage is a dip to fewer calls, which shows whether they are quicker.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, log, sqrt
from random import Random

from centercut_main_service.pace.room import Room
from centercut_shared.contracts.pace import Calls

# Below the second size there would be no dip left to learn from.
_FIRST_SIZE, _LEAST_SIZE = 4, 2
# A stage lasts for so many calls of each thread, and so many answers at least. It also outlasts a stall
# of the machine. The first search, up to a queue or the ceiling, makes do with fewer calls and any time.
_ROUNDS, _ANSWERS, _LEAST_S, _SEARCH_ROUNDS = 2.3, 5, 0.1, 0.6
# Its length varies by these factors, or it could fall into step with a rhythm of the service or the file.
_LENGTHS = 0.8, 1.2
# The chance that the room is smaller than the window's guess, and than the size that a dip tries.
_RISK, _RISK_OF_DIP = 0.2, 0.08
# A level that keeps jumping, as with stretches of quick and slow records, says little of the room, and must
# not hold the window down. So the risk rises by up to this much, if each stage jumps by the second number.
# One stage renews the third part of the jumps that are remembered.
_RISK_OF_JUMPS, _FULL_JUMP, _JUMP_LEARNING = 0.6, 0.3, 0.03
# The window aims at `(_FILL + _FILL_OF_SPREAD * spread) * room - _LEFT_FREE * sqrt(room)`. The more the times
# are spread anyway, the less other customers notice a queue, so the aim may pass the room. The customers'
# number swings by about its root, which matters most in a small room.
_FILL, _FILL_OF_SPREAD, _LEFT_FREE = 0.84, 1.8, 0.5
# How much one stage renews of the usual spread.
_LEARNING = 0.44
# One stage grows the window by this share at most, and cuts it to this part at least.
_GROWTH, _DEEPEST_CUT = 0.23, 0.5
# A dip goes to between these parts of the size. A shallower one would show nothing.
_DEEPEST_DIP, _SHALLOWEST_DIP = 0.6, 0.87
# The search doubles if a call takes less than this, since a queue is then soon gone. It does so too if a
# call takes more than the second time, since a round of calls is then dear.
_BRIEF_S, _DEAR_S = 0.03, 1
# Of the time that calls have to spare before their timeout, the part that one growth may use up.
_SLACK_RISKED = 0.42
# When more than this share of the calls time out, the window is cut to this part.
_TIMED_OUT_SHARE, _AFTER_TIMEOUTS = 0.05, 0.7
# It then grows by only this share, which gets so many times bolder with each stage.
_TIMID_GROWTH, _BOLDER = 0.005, 1.1
# Below this, a call's time is mostly the node's own, and never counts as a queue.
_QUICK_S = 0.005
# A call waits for its node several times: to be sent, and for its answer's head and body to be seen.
_LAGS = 3


@dataclass
class Stage:
    """The calls that began while the window had one size."""

    size: int
    epoch: int
    # It is over once it has so many answers, but not before this time.
    wanted: float
    least_until: float = 0
    is_dip: bool = False
    count: int = 0
    timed_out: int = 0
    logs: float = 0
    squared_logs: float = 0
    lag_s: float = 0
    marking_s: float = 0

    def add(self, calls: Calls) -> None:
        self.count += calls.answered
        self.logs += calls.logs
        self.squared_logs += calls.squared_logs
        self.lag_s += calls.lag_s
        self.marking_s += calls.marking_s

    @property
    def call_s(self) -> float:
        return exp(self.logs / self.count)

    @property
    def service_s(self) -> float:
        """The typical time, less the nodes' own delay."""
        return max(_QUICK_S, self.call_s - _LAGS * self.lag_s / self.count)

    @property
    def spread(self) -> float:
        return sqrt(max(0, self.squared_logs / self.count - (self.logs / self.count) ** 2))


class Window:
    def __init__(self, now: float, timeout_s: float, next_epoch: Callable[[], int]) -> None:
        self._timeout_s, self._next_epoch, self._dice = timeout_s, next_epoch, Random(0)
        self._room = Room()
        self._stage = Stage(_FIRST_SIZE, 0, wanted=_FIRST_SIZE)
        # The size outside dips.
        self._working = float(_FIRST_SIZE)
        self._growth, self._cut_epoch = _GROWTH, 0
        self._began = now
        # The latest stage's level; None during the first.
        self._level: float | None = None
        # The usual spread of the calls' levels, and the usual jump between stages, from 0 to 1.
        self._spread = self._jumps = 0.0
        self._is_searching = self._is_used = True
        self._is_quick = self._is_at_ceiling = False
        # Whether the room, and nothing else, keeps the window from growing.
        self.fills_room = False

    @property
    def size(self) -> int:
        return self._stage.size

    @property
    def wants_quick_readings(self) -> bool:
        return self._is_first_stage or (self._is_used and not self._is_at_ceiling)

    @property
    def _is_first_stage(self) -> bool:
        return self._level is None

    def observe(self, calls: Calls) -> None:
        if calls.epoch >= self._stage.epoch and self._is_used:
            self._stage.add(calls)
        # Calls time out long after they began, so those of earlier stages count, back to the latest such cut.
        if calls.epoch >= self._cut_epoch:
            self._stage.timed_out += calls.timed_out

    def update(self, now: float, ceiling: int, *, is_used: bool) -> None:
        """While something else holds the run back, the size has no effect, and no call counts."""
        stage, self._is_used = self._stage, is_used
        if not ceiling:
            return
        is_unanswered = self._is_searching and self._is_first_stage and not stage.count
        if is_unanswered and now - self._began > _DEAR_S:
            # A whole round is then too dear to spend on so few calls.
            stage.size = stage.wanted = self._working = min(2 * _FIRST_SIZE, ceiling)
        self._working = min(self._working, ceiling)
        # A queue that outlasts the timeout does not show in the times of the calls that were answered.
        if stage.timed_out > max(1, _TIMED_OUT_SHARE * stage.count):
            self._working = max(1, _AFTER_TIMEOUTS * min(stage.size, ceiling))
            self._growth = _TIMID_GROWTH
            self._is_searching, self.fills_room = False, True
            self._begin(now, self._working)
            self._cut_epoch = self._stage.epoch
        elif stage.size > ceiling:
            # The stage's times so far are those of more calls, and it would wait for too many answers.
            self._begin(now, ceiling)
        elif stage.count >= stage.wanted and now >= stage.least_until:
            self._go_on(now, stage, ceiling)
        self._is_at_ceiling = self.size == ceiling

    def _go_on(self, now: float, stage: Stage, ceiling: int) -> None:
        """Learns from a stage that is over, and begins the next."""
        self._learn(stage)
        room = self._room.at_least(_RISK + _RISK_OF_JUMPS * self._jumps**2)
        aim = (_FILL + _FILL_OF_SPREAD * self._spread) * room - _LEFT_FREE * sqrt(room)
        aim = max(aim, _LEAST_SIZE, _DEEPEST_CUT * self._working)
        self._is_searching &= aim >= self._working and stage.size < ceiling
        is_hurried = self._is_searching and not _BRIEF_S < stage.call_s < _DEAR_S
        slack = self._timeout_s / (stage.call_s * exp(stage.spread)) - 1
        self._growth = min(_GROWTH, _BOLDER * self._growth)
        growth = min(1 if is_hurried else self._growth, max(0, _SLACK_RISKED * slack))
        most = min(ceiling, self._working * (1 + growth))
        self.fills_room = aim < most and not self._is_searching
        surely = self._room.at_least(_RISK_OF_DIP)
        if surely < _SHALLOWEST_DIP * stage.size and not (stage.is_dip or self._is_searching):
            self._working = min(aim, self._working)
            self._begin(now, min(aim, max(surely, _DEEPEST_DIP * stage.size)), is_dip=True)
        else:
            self._working = min(aim, most)
            self._begin(now, self._working)

    def _learn(self, stage: Stage) -> None:
        self._spread += (1 if self._is_first_stage else _LEARNING) * (stage.spread - self._spread)
        # Threads that wait longer for their own commits than for a quick service are held up at home.
        self._is_quick |= stage.service_s <= _QUICK_S
        is_at_home = self._is_quick and stage.service_s < stage.marking_s / stage.count
        level = log(_QUICK_S if is_at_home else stage.service_s)
        jump = 0 if self._level is None else min(1, abs(level - self._level) / _FULL_JUMP)
        self._level, self._jumps = level, self._jumps + _JUMP_LEARNING * (jump - self._jumps)
        self._room.learn(stage.size, level, max(self._spread, stage.spread) ** 2 / stage.count)

    def _begin(self, now: float, size: float, *, is_dip: bool = False) -> None:
        size = max(1, round(size))
        rounds, least_s = (_SEARCH_ROUNDS, 0) if self._is_searching else (_ROUNDS, _LEAST_S)
        wanted = max(_ANSWERS, rounds * size) * self._dice.uniform(*_LENGTHS)
        self._stage = Stage(size, self._next_epoch(), wanted, now + least_s, is_dip)
