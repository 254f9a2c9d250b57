"""From the nodes' readings to the threads and the rate that a run may use now.

One rule holds throughout: a run holds back only as far as holding back is seen to help. Fewer calls at once
must bring shorter times (`window.py`), and a lower rate must bring a smaller share of refusals (`rate.py`).
"""

from dataclasses import dataclass
from math import ceil, inf

from centercut_main_service.pace.doubt_budget import MOST_SHARE, DoubtBudget
from centercut_main_service.pace.outage import Outage
from centercut_main_service.pace.rate import Rate
from centercut_main_service.pace.recent import Recent
from centercut_main_service.pace.window import Window
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.pace import Readings

# The service counts as down once it has refused each thread so often in a row, and so many calls at least.
_REFUSALS_A_THREAD, _LEAST_REFUSALS = 3, 6
# A rate gets so many times the threads that it needs, since calls' times vary. A thread needs
# about this long between two calls.
_SPARE_THREADS, _OWN_S = 3, 0.025
# Limits for each account mostly go by the second, so a thread rests that long if there are threads enough.
# A rest takes only this part of the time that the thread would wait anyway, so that it costs no calls.
_REST_S, _RESTED = 1, 0.8
# With threads at work for less than this part of it, or calls in flight for less than the second part, the
# window is not what holds the run back.
_STAFFED, _USED = 5 / 6, 0.6
# How often the nodes are asked during a search, at most, and otherwise.
_QUICK_READINGS_S, _READINGS_S = 0.03, 0.2


@dataclass(frozen=True)
class Decision:
    epoch: int = 0
    # The calls in flight, and the threads. If the threads are more, they take turns.
    at_once: int = 0
    threads: int = 0
    rate: float | None = None
    rest_s: float = 0
    # The rate's slots so far, from which each node's next one follows.
    slots: float = 0


class Controller:
    """Unless it is adaptive, it only rides out outages, and its nodes report each refusal as one."""

    def __init__(self, now: float, service: OnlineService, *, is_adaptive: bool) -> None:
        self._epoch = 0
        self.window = Window(now, service.timeout_s, self._next_epoch) if is_adaptive else None
        self.outage = Outage(service.patience_s)
        self.recent = Recent(now)
        self._rate = Rate(now)
        self._doubts = DoubtBudget()
        self._refused_in_a_row = 0
        # The calls at once that the latest decision allowed, as far as there were lanes for them.
        self._at_work = 0
        self._ramp_to = 1

    def observe(self, now: float, readings: Readings) -> None:
        answered = refused = 0
        for calls in readings.calls:
            answered += calls.answered
            refused += calls.refused
            self.outage.count_answers(now, calls.epoch, calls.answered, self._ramp_to)
            if self.window:
                self.window.observe(calls)
        if answered:
            self._refused_in_a_row = 0
        self.recent.add(now, readings)
        self._rate.count(readings.sent, refused, readings.in_doubt)
        self._doubts.count(answered, readings.in_doubt, in_outage=self.outage.reason is not None)

    def refused(self, now: float, reason: str, *, was_try: bool) -> None:
        """The service has refused one call, and the other threads go on."""
        self._refused_in_a_row += 1
        of_an_outage = max(_LEAST_REFUSALS, _REFUSALS_A_THREAD * self._at_work)
        if self.outage.reason or self._refused_in_a_row >= of_an_outage:
            self.interrupted(now, reason, None, was_try=was_try, in_doubt=False)
        else:
            self._advance_rate(now)
            self._rate.refused()

    def interrupted(
        self, now: float, reason: str, retry_after_s: float | None, *, was_try: bool, in_doubt: bool
    ) -> None:
        """A node has stopped all its threads: the service is down, or has asked for a wait."""
        if self.outage.reason is None:
            if self.window and retry_after_s and not in_doubt:
                self._advance_rate(now)
                self._rate.wait(retry_after_s)
            self.outage.begin(now, self._next_epoch(), reason)
            self._doubts.begin_outage()
        elif was_try:
            self.outage.try_failed(now, reason, in_doubt=in_doubt)
        if retry_after_s:
            self.outage.wait(now, retry_after_s)

    def decide(self, now: float, ceiling: int, lanes: int) -> Decision:
        """`lanes` is how many threads could find work."""
        self.recent.fade(now)
        self._advance_rate(now)
        at_once, rate = self._follow_window(now, ceiling), self._rate.limit
        # After a wait, a rate brings the calls back gently enough.
        self._ramp_to = 1 if rate and self.outage.was_asked_for else at_once
        at_once = min(at_once, self.outage.threads(now))
        threads, rest_s = self._turns(at_once, min(ceiling, lanes))
        at_once = min(at_once, threads)
        self._at_work = min(at_once, lanes)
        # Each thread that begins during an outage is a try.
        threads = at_once if self.outage.reason else threads
        return Decision(self._epoch, at_once, threads, rate, rest_s, self._rate.slots)

    def _follow_window(self, now: float, ceiling: int) -> int:
        if not (window := self.window):
            return ceiling
        in_flight = self._at_work - self.recent.paced_threads
        is_full = self._at_work >= _STAFFED * window.size and in_flight > _USED * window.size
        # Answers that come during a wait are the slowest of their stage, and must count like the rest.
        if not self._rate.is_waiting:
            window.update(now, ceiling, is_used=is_full and self.outage.reason is None)
        return min(ceiling, window.size)

    def _turns(self, at_once: int, most_threads: int) -> tuple[int, float]:
        """How many threads work, and how long each rests after a call.

        A wait may come from a limit for each account, and neighbouring records often share an account. So
        after one, more threads take turns, each in a lane of its own, and a lane's calls are further apart.
        """
        call_s, has_waited = self.recent.call_s, self._rate.has_waited
        if not (at_once and call_s and (self._rate.limit or has_waited)):
            return at_once, 0
        speed = min(self._rate.limit or inf, at_once / call_s)
        longest_rest_s = _REST_S if has_waited else 0
        round_s = _SPARE_THREADS * (call_s + _OWN_S) + longest_rest_s / _RESTED
        threads = min(most_threads, ceil(speed * round_s))
        return threads, min(longest_rest_s, _RESTED * max(0, threads / speed - call_s))

    def _advance_rate(self, now: float) -> None:
        most = 2 * self.window.size / self.recent.call_s if self.window and self.recent.call_s else inf
        self._rate.advance(now, most)
        # A wait that load did not cause is no reason to come back by steps.
        if now >= self.outage.paused_until and self._rate.end_wait():
            self.outage.end()

    def hopeless(self, now: float) -> str | None:
        """Why the run should stop, if it should."""
        if self._doubts.is_spent:
            return f"the online service keeps leaving more than {MOST_SHARE:.0%} of the calls in doubt"
        return self.outage.hopeless(now)

    @property
    def readings_every_s(self) -> float:
        if self.outage.is_over and not (
            self._rate.is_climbing or (self.window and self.window.wants_quick_readings)
        ):
            return _READINGS_S
        return min(_READINGS_S, max(_QUICK_READINGS_S, self.recent.call_s / 2))

    def next_step_s(self, now: float) -> float:
        paused_s = self.outage.paused_until - now
        return paused_s if paused_s > 0 else self.readings_every_s

    def _next_epoch(self) -> int:
        self._epoch += 1
        return self._epoch
