"""While the service takes no calls: pause, try one, pause for longer. Then come back by steps."""

from centercut_shared.contracts.job import MAX_THREADS

_FIRST_PAUSE_S = 0.05
_PAUSE_GROWTH = 1.6
_LONGEST_FREE_PAUSE_S = 5.0
# Tries that each leave a record in doubt are spread ever more thinly: these last for four minutes.
MOST_TRIES_IN_DOUBT = 17
# After a try that was answered, so many threads come back. Their number then doubles with each round.
_FIRST_THREADS = 8


class Outage:
    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        # Why the run waits; None if it does not.
        self.reason: str | None = None
        self.began = self.paused_until = 0.0
        self.was_asked_for = False
        self._epoch = 0
        self._pause_s = _FIRST_PAUSE_S
        self._patient_from = 0.0
        self._has_tried = False
        self._tries_in_doubt = 0
        self._threads = MAX_THREADS
        self._answered = 0

    @property
    def is_over(self) -> bool:
        return self._threads == MAX_THREADS

    @property
    def outlasts_patience(self) -> bool:
        return self.was_asked_for and self.paused_until - self.began > self._patience_s

    def threads(self, now: float) -> int:
        return 0 if now < self.paused_until else self._threads

    def begin(self, now: float, epoch: int, reason: str) -> None:
        self.reason, self._epoch, self._threads, self._patient_from = reason, epoch, 1, now
        self._pause_s, self._has_tried, self._tries_in_doubt = _FIRST_PAUSE_S, False, 0
        self.began, self.paused_until, self.was_asked_for = now, now + _FIRST_PAUSE_S, False

    def try_failed(self, now: float, reason: str, *, in_doubt: bool) -> None:
        self.reason, self._has_tried = reason, True
        self._tries_in_doubt += in_doubt
        self._pause_s *= _PAUSE_GROWTH
        if not in_doubt:
            self._pause_s = min(self._pause_s, _LONGEST_FREE_PAUSE_S)
        self.paused_until = max(self.paused_until, now + self._pause_s)

    def wait(self, now: float, seconds: float) -> None:
        """A service that says when to come back is believed once, and uses up no patience until then."""
        self.paused_until, self.was_asked_for = max(self.paused_until, now + seconds), True
        if not self._has_tried:
            self._patient_from = self.paused_until

    def end(self) -> None:
        self.reason, self._threads = None, MAX_THREADS

    def count_answers(self, now: float, epoch: int, answered: int, wanted_threads: int) -> None:
        if self.is_over or epoch < self._epoch or not answered:
            return
        if self.was_asked_for and now < self.paused_until:
            # Another call has asked for a wait since this one began. That wait still holds, and must show.
            self._has_tried, self._patient_from, self._tries_in_doubt = False, self.paused_until, 0
            return
        self.reason = None
        self._answered += answered
        if self._answered >= self._threads:
            threads = max(_FIRST_THREADS, 2 * self._threads)
            self._threads, self._answered = threads if threads < wanted_threads else MAX_THREADS, 0

    def hopeless(self, now: float) -> str | None:
        """Why the run should stop waiting, if it should."""
        if self.reason is None or now >= self.paused_until:
            return None
        if self._tries_in_doubt >= MOST_TRIES_IN_DOUBT:
            return f"{MOST_TRIES_IN_DOUBT} tries in a row were left in doubt ({self.reason})"
        if self._has_tried and now - self._patient_from >= self._patience_s:
            return f"the online service took no call for {self._patience_s:g} s ({self.reason})"
        return None
