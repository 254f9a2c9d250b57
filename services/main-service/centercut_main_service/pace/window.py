"""How many calls the service takes at once before they begin to queue.

The window doubles while calls get no slower than the base, and then holds their rise at a target. Slowness
alone proves nothing, so a marked rise is answered with a dip, which relieves the service and measures the
base again. If calls are as slow in the dip, load was not the cause, and the window comes back.
"""

from collections.abc import Callable
from dataclasses import replace
from math import exp

from centercut_main_service.pace.base import Base
from centercut_main_service.pace.drift import Drift
from centercut_main_service.pace.stage import Stage
from centercut_main_service.pace.stages import Stages
from centercut_shared.contracts.pace import Calls

FIRST_SIZE = 8
_FIRST_DIP = 2
_MARKED_RISE = 0.3
# A growth by more than _LEAP may land deep in a queue. The window then comes back this part of the way.
_LEAP, _PART_OF_A_LEAP = 1.4, 0.3
# The gain doubles with each calm stage, past the first two.
_GAIN, _MOST_CALM = 0.5, 6
# Of the time that calls have to spare before their timeout, the part that one growth may use up.
_SLACK_RISKED = 0.6
_TIMED_OUT_SHARE, _AFTER_TIMEOUTS = 0.05, 0.7
# One stall delays all the calls in flight, however many, and added threads take a moment to start.
# So a shorter stage proves neither a queue nor room.
_HICCUP_S = 0.12
_LEAST_HOLD_S = 0.25
# Dips that nothing has asked for take one part in so many of the time.
_DIP_EVERY, _LEAST_DIP_EVERY_S, _LEAST_DIP_EVERY_ROUNDS = 25, 10, 50
# An error in the base moves a small window by a whole call, and a quick service's dip costs little.
_CHEAP_DIP_S, _EXACT_ENOUGH = 0.6, 0.015

Step = Callable[[float], None]


class Window:
    def __init__(self, now: float, timeout_s: float, next_epoch: Callable[[], int]) -> None:
        self._timeout_s = timeout_s
        self._before_dip = Stage(FIRST_SIZE, 0, now)
        self.stages = Stages(self._before_dip, next_epoch)
        self._drift = Drift()
        # As the last dip found it. The base itself goes on learning, and may take in some queue.
        self._base = self._dip_base = Base(self._stage, self._drift)
        self._step: Step = self._warm_up
        self._shallow_dip: Stage | None = None
        self._dip_at = now + _LEAST_DIP_EVERY_S
        # The size at which a queue was last met; None while none has been.
        self.queued_at: float | None = None
        self._calm = 0.0
        self._ceiling = FIRST_SIZE
        self._is_used = True

    @property
    def size(self) -> int:
        return round(self._stage.size)

    @property
    def is_searching(self) -> bool:
        return self._step != self._hold

    @property
    def _stage(self) -> Stage:
        return self.stages.latest

    def observe(self, now: float, calls: Calls) -> None:
        """A queue that outlasts the timeout does not show in the times of the calls that were answered."""
        stage = self.stages.add(now, calls)
        if stage and calls.timed_out and stage.timed_out > max(1, _TIMED_OUT_SHARE * stage.count):
            size = stage.size * _AFTER_TIMEOUTS
            if size < self._stage.size:
                self.queued_at, self._calm = size, 0
                has_base = self._step not in (self._warm_up, self._take_first_base)
                self._begin(now, size, self._hold if has_base else self._step)

    def update(self, now: float, ceiling: int, *, is_used: bool) -> None:
        """A window that is not used says nothing about a larger one, and does not grow."""
        if ceiling > self._ceiling:
            self._drift.forget()
        self._ceiling, self._is_used = ceiling, is_used
        self.stages.resume(now)
        is_in_dip = self.is_searching and self._stage.size < min(self._before_dip.size, ceiling)
        # A few calls that hang can take up all of a dip, which is then given up.
        if is_in_dip and self.stages.is_stalled(now):
            self._dip_at = now + _DIP_EVERY * (now - self._stage.began)
            self._begin(now, self._before_dip.size, self._hold)
        elif self._stage.count:
            self._step(now)

    def _warm_up(self, now: float) -> None:
        """The first calls open connections, and may be too many already."""
        self._base = self._dip_base = Base(self._stage, self._drift)
        self._dip_at = max(self._dip_at, now + _LEAST_DIP_EVERY_ROUNDS * self._stage.mean_s)
        if self._stage.is_slow:
            self._step = self._double
        elif self._stage.is_quick:
            self._begin(now, 2 * FIRST_SIZE, self._double)
        else:
            self._begin(now, min(_FIRST_DIP, self._ceiling / 2), self._take_first_base)

    def _take_first_base(self, now: float) -> None:
        if self._stage.is_measured(now, 0.05, (2, 8)):
            self._base = Base(self._stage, self._drift)
            self._dip_base = Base(replace(self._stage), self._drift)
            self._begin(now, self._grown(2), self._double)

    def _double(self, now: float) -> None:
        stage, base = self._stage, self._base
        rounds = 2, 3 if base.rise(stage) < -_MARKED_RISE / 2 else 6
        is_calm = stage.is_slow and stage.is_glimpsed(now) and base.rise(stage, errors=0.5) < base.target / 2
        if now - stage.began < _HICCUP_S and (not base.is_quick or base.rise(stage) > base.target):
            return
        if base.rise(stage, errors=2) > base.target:
            self._dip(now)
        elif not (is_calm or stage.is_measured(now, base.target / 2.5, rounds)):
            return
        elif base.rise(stage, errors=1 + stage.is_slow) > base.target:
            self._dip(now)
        elif stage.size >= self._ceiling or not self._is_used:
            self._drift.has_room = stage.size >= self._ceiling
            self._begin(now, stage.size, self._hold)
        elif base.rise(stage) > base.target / 2:
            self._begin(now, self._grown(2 if is_calm else 1.25), self._double)
        else:
            self._begin(now, self._grown(min(4, max(2, base.headroom(stage)))), self._double)
            if base.is_near(stage):
                base.learn(stage)

    def _hold(self, now: float) -> None:
        stage, base = self._stage, self._base
        if now - stage.began >= _HICCUP_S and base.rise(stage, errors=3) > _MARKED_RISE:
            self._dip(now)
        elif now - stage.began >= _LEAST_HOLD_S and stage.is_measured(now, base.target / 3.5, (5, 12)):
            if base.is_above(stage):
                if self._drift.has_room:
                    self._drift.count(base.move_to(stage))
                base.learn(stage)
            self._adjust(now)

    def _adjust(self, now: float) -> None:
        stage, target = self._stage, self._base.target_at(self._stage.size)
        room = target - max(0, self._base.rise(stage))
        self._calm = min(_MOST_CALM, self._calm + min(1, 2 * room / target)) if room > 0 else 0
        factor = min(1.5, exp(_GAIN * room * 2 ** max(0, self._calm - 2)))
        size = self._grown(max(factor, min(2, self._base.headroom(stage))) if room > 0 else factor)
        is_due = now > self._dip_at and self._is_used and not self._base.is_quick
        if is_due or (room < 0 and size < 0.8 * (self.queued_at or stage.size * 1.2)):
            self._dip(now)
        elif self.queued_at is None and self._is_used and stage.size < self._ceiling:
            self._begin(now, size, self._double)
        else:
            self._begin(now, size, self._hold)

    def _dip(self, now: float) -> None:
        stage = self._before_dip = self._stage
        size = stage.size if self._is_used else min(stage.size, 1.3 * stage.seconds / (now - stage.began))
        self._shallow_dip = None
        self._begin(now, size * min(0.6, 0.7 * exp(-self._base.rise(stage))), self._take_base)

    def _take_base(self, now: float) -> None:
        dip, base, shallow = self._stage, self._base, self._shallow_dip
        # A base above the last is believed only once fewer calls still have not lowered it.
        is_brief = is_suspect = self.size > 1 and any(
            known.rise(dip, errors=2) > base.target for known in (base, self._dip_base)
        )
        is_confirmed = shallow and Base(dip, self._drift).rise(shallow, errors=1) < base.target
        if is_confirmed:
            # An exact base is not worth a long dip where it soon moves again, or where calls take seconds.
            is_suspect, is_brief = False, self.queued_at is None and (self._drift.has_moved or dip.is_slow)
        can_improve = not is_brief and now - dip.began < _CHEAP_DIP_S and dip.error > _EXACT_ENOUGH
        if can_improve or not dip.is_measured(now, base.target / 3, (3, 5 if is_brief else 10)):
            return
        if shallow and not is_confirmed:
            self._before_dip = shallow
        if is_suspect:
            self._shallow_dip = dip
            self._begin(now, dip.size / 3, self._take_base)
        else:
            self._judge_drift(dip)
            if shallow and shallow is not self._before_dip:
                base.learn(shallow)
            base.learn(dip)
            self._dip_base = Base(replace(dip), self._drift)
            self._come_back(now)

    def _judge_drift(self, dip: Stage) -> None:
        drift, base, before = self._drift, self._base, self._before_dip
        move, relief = base.move_to(dip), Base(dip, drift).rise(before, errors=1)
        was_needless = move > 0 and dip.level > before.level
        if was_needless and drift.has_moved:
            self.queued_at = None  # The queue that was met may have been such a spell too.
        has_met_none = self.queued_at is None and relief < base.target
        if was_needless or has_met_none or (drift.has_room and relief < _MARKED_RISE):
            drift.count(move)
        else:
            drift.forget()

    def _come_back(self, now: float) -> None:
        dip, before, base = self._stage, self._before_dip, self._base
        self._dip_at = now + max(_LEAST_DIP_EVERY_S, _DIP_EVERY * (now - dip.began))
        self._calm = 0
        # One stage that was slow by chance must not end the search.
        if base.rise(before, errors=2) < base.target / 2 and self.queued_at is None:
            self._begin(now, before.size, self._double)
            return
        self.queued_at = before.size * exp(min(0, base.target - base.rise(before)))
        # A queue takes time to build up, so the stage after a leap understates it.
        if before.size_before and (leap := before.size / before.size_before) > _LEAP:
            self.queued_at = min(self.queued_at, before.size_before * leap**_PART_OF_A_LEAP)
        if self.queued_at < 1.3 * dip.size and self.size > 1:
            self._dip_at = now  # So near to the dip, the base may hold a queue too.
        self._begin(now, self.queued_at, self._hold)

    def _grown(self, factor: float) -> float:
        """Were all the added calls to queue, they must still be answered in time."""
        stage = self._stage
        slack = self._timeout_s / (stage.mean_s * exp(stage.spread)) - 1
        return stage.size * min(factor, max(1.1, 1 + _SLACK_RISKED * slack) if self._is_used else 1)

    def _begin(self, now: float, size: float, step: Step) -> None:
        self.stages.begin(now, max(1, min(size, self._ceiling)))
        self._step = step
