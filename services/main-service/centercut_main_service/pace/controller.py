"""From the nodes' readings to the threads and the rate that a run may use now."""

from dataclasses import dataclass
from math import ceil, inf

from centercut_main_service.pace.doubt_budget import MOST_SHARE, DoubtBudget
from centercut_main_service.pace.outage import Outage
from centercut_main_service.pace.rate import Rate
from centercut_main_service.pace.recent import Recent
from centercut_main_service.pace.window import Window
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.pace import Readings

_REFUSALS_OF_AN_OUTAGE = 6
# Threads beyond what a rate needs would book its slots far ahead, and delay each change of it.
_BOOK_AHEAD_S = 0.03
_QUICK_READINGS_S, _CLIMB_READINGS_S, _READINGS_S = 0.03, 0.05, 0.2


@dataclass(frozen=True)
class Decision:
    epoch: int
    threads: int
    rate: float | None


class Controller:
    """Unless it is adaptive, it only rides out outages, and its nodes report each refusal as one."""

    def __init__(self, now: float, service: OnlineService, *, is_adaptive: bool) -> None:
        self._epoch = self._cut_epoch = 0
        self.window = Window(now, service.timeout_s, self._next_epoch) if is_adaptive else None
        self.outage = Outage(service.patience_s)
        self.recent = Recent(now)
        self._rate = Rate(now)
        self._doubts = DoubtBudget()
        self._refused_in_a_row = 0
        self._wanted_threads = 1
        self._climbing_rate: float | None = None

    def observe(self, now: float, readings: Readings) -> None:
        answered = refused = late_refusals = 0
        for calls in readings.calls:
            answered += calls.answered
            refused += calls.refused * (calls.epoch >= self._cut_epoch)
            late_refusals += calls.refused * (calls.epoch < self._cut_epoch)
            self.outage.count_answers(calls.epoch, calls.answered, self._wanted_threads)
            if self.window:
                self.window.observe(now, calls)
        if answered:
            self._refused_in_a_row = 0
        self.recent.add(now, readings)
        self._rate.count(now, readings, refused, late_refusals)
        self._doubts.count(answered, readings.in_doubt, in_outage=self.outage.reason is not None)

    def refused(self, now: float, reason: str, *, was_try: bool) -> None:
        """The service has refused one call, and the other threads go on."""
        self._refused_in_a_row += 1
        if self.outage.reason or self._refused_in_a_row >= _REFUSALS_OF_AN_OUTAGE:
            self.interrupted(now, reason, None, was_try=was_try, in_doubt=False)
        elif self._rate.is_too_high:
            self._cut_rate(now, None)

    def interrupted(
        self, now: float, reason: str, retry_after_s: float | None, *, was_try: bool, in_doubt: bool
    ) -> None:
        """A node has stopped all its threads: the service is down, or has asked for a wait."""
        if self.outage.reason is None:
            if self.window and not in_doubt:
                self._cut_rate(now, retry_after_s)
            self.outage.begin(now, self._next_epoch(), reason)
            self._doubts.begin_outage()
        elif was_try:
            self.outage.try_failed(now, reason, in_doubt=in_doubt)
        if retry_after_s:
            self.outage.wait(now, retry_after_s)

    def decide(self, now: float, ceiling: int, max_rate: float | None, at_work: int) -> Decision:
        self.recent.fade(now)
        if now >= self.outage.paused_until:
            self._rate.end_wait(now)
        threads, rate = ceiling, self._rate.limit(now)
        if window := self.window:
            if self.outage.is_over:
                is_paced = self.recent.paced_threads > window.size / 4
                is_enough = is_paced and self.recent.rate > 0.97 * (max_rate or inf)
                window.update(now, ceiling, is_used=at_work > window.size / 2 and not is_enough)
            else:
                window.stages.suspend(now)
            threads = min(threads, window.size)
        if rate:
            threads = min(threads, ceil(rate * (1.3 * self.recent.call_s + _BOOK_AHEAD_S) * 1.2))
        self._climbing_rate = rate if self._rate.is_climbing(now) else None
        # After a wait, a rate brings the calls back gently enough.
        self._wanted_threads = 1 if rate and self.outage.was_asked_for else threads
        return Decision(self._epoch, min(threads, self.outage.threads(now)), rate)

    def hopeless(self, now: float) -> str | None:
        """Why the run should stop, if it should."""
        if self._doubts.is_spent:
            return f"the online service keeps leaving more than {MOST_SHARE:.0%} of the calls in doubt"
        return self.outage.hopeless(now)

    @property
    def readings_every_s(self) -> float:
        is_searching = not self.outage.is_over or (self.window is not None and self.window.is_searching)
        quick_s = min(_READINGS_S, max(_QUICK_READINGS_S, self.recent.call_s / 2))
        if self._climbing_rate and not is_searching:
            return min(_READINGS_S, max(_CLIMB_READINGS_S, 1 / self._climbing_rate))
        return quick_s if is_searching else _READINGS_S

    def next_step_s(self, now: float) -> float:
        paused_s = self.outage.paused_until - now
        return paused_s if paused_s > 0 else self.readings_every_s

    def _cut_rate(self, now: float, wait_s: float | None) -> None:
        if wait_s:
            self._rate.begin_wait(now, wait_s)
        elif self._rate.can_cut(now):
            self._rate.cut(now)
        else:
            return
        self._cut_epoch = self._next_epoch()

    def _next_epoch(self) -> int:
        self._epoch += 1
        return self._epoch
