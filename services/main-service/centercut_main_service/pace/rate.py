"""How many calls a second the service takes before it refuses them."""

from math import inf

from centercut_main_service.pace.intake import Intake
from centercut_main_service.pace.level import TELLING_S, Level
from centercut_main_service.pace.stray_refusals import StrayRefusals
from centercut_main_service.pace.stray_waits import StrayWaits, Stretch
from centercut_shared.contracts.pace import Readings

_GENTLE_CALLS = 4


class Rate:
    def __init__(self, now: float) -> None:
        self._level = Level()
        self._intake = Intake(now)
        self._refusals, self._waits = StrayRefusals(), StrayWaits()
        self._cut_at = self._waited_until = -inf
        # When a wait began that is not over yet, and how long it is.
        self._wait: tuple[float, float] | None = None

    def limit(self, now: float) -> float | None:
        """After a wait, all nodes send their first call at once; the next ones make up for that."""
        rate = self._level.at(now)
        return rate / 2 if rate and now - self._waited_until < _GENTLE_CALLS / rate < TELLING_S else rate

    def is_climbing(self, now: float) -> bool:
        return now > self._level.climbs_from and self._level.at(now) is not None

    def count(self, now: float, readings: Readings, refused: int, late_refusals: int) -> None:
        """Late refusals are of calls from before the last cut, which has answered them."""
        sent, end = readings.sent - readings.in_doubt, self._wait[0] if self._wait else now
        start = min(end, now - readings.span_s)
        accepted: float = sent - refused - late_refusals
        if start < self._cut_at < end and self._cut_at > self._waited_until:
            accepted = max(0, accepted) * (end - self._cut_at) / (end - start)  # The rest came before it.
        self._intake.add(start, end, accepted)
        self._refusals.count(sent, refused)

    @property
    def is_too_high(self) -> bool:
        return self._refusals.are_exceeded

    def can_cut(self, now: float) -> bool:
        return not self._wait and (self._level.at(now) is None or now - self._intake.began > TELLING_S)

    def cut(self, now: float) -> None:
        strays, self._cut_at = self._refusals.share, now
        self._start_over(now, now, 0, was_level=now <= self._level.climbs_from)
        if self._refusals.share > strays:
            self._level.climbs_from = now

    def begin_wait(self, now: float, wait_s: float) -> None:
        """It is judged at its end, when all nodes have told what led to it."""
        self._wait = self._wait or (now, wait_s)

    def end_wait(self, now: float) -> None:
        if not self._wait:
            return
        (began, wait_s), self._wait = self._wait, None
        # The first stretch may have spent what the service saved up over hours.
        if self._waited_until > -inf:
            stretch = Stretch(self._intake.total, max(0, began - self._intake.began), wait_s)
            self._waits.count(stretch, self._level.at(began) or inf)
        self._waited_until = now
        self._start_over(now, began, wait_s, was_level=False)
        if self._waits.are_suspected:
            self._level = Level()

    def _start_over(self, now: float, refused_at: float, wait_s: float, *, was_level: bool) -> None:
        self._refusals.start_over(was_level=was_level)
        self._level.lower(now, self._intake, refused_at, wait_s, self._refusals.share)
        self._intake = Intake(now)
