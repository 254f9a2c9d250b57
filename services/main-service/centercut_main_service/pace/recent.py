"""Averages over the last second or so, or over the last few calls if they are further apart."""

from math import exp

from centercut_shared.contracts.pace import Readings

_SPAN_S, _SPAN_CALLS, _LONGEST_SPAN_S = 0.7, 5, 30


class Recent:
    def __init__(self, now: float) -> None:
        self._at = now
        self._elapsed_s = self._answered = self._call_s = self._paced_s = 0.0

    def add(self, now: float, readings: Readings) -> None:
        self._advance(now)
        self._answered += sum(calls.answered for calls in readings.calls)
        self._call_s += sum(calls.seconds for calls in readings.calls)
        self._paced_s += readings.paced_s

    def fade(self, now: float) -> None:
        """Readings cover the time since the last, so time passes without them only once they have ceased."""
        if now - self._at > _SPAN_S:
            self._advance(now)

    def _advance(self, now: float) -> None:
        span_s = max(_SPAN_S, min(_LONGEST_SPAN_S, _SPAN_CALLS / self.rate)) if self.rate else _SPAN_S
        kept = exp((self._at - now) / span_s)
        self._elapsed_s = self._elapsed_s * kept + now - self._at
        self._answered *= kept
        self._call_s *= kept
        self._paced_s *= kept
        self._at = now

    @property
    def rate(self) -> float:
        return self._answered / self._elapsed_s if self._elapsed_s else 0

    @property
    def call_s(self) -> float:
        return self._call_s / self._answered if self._answered else 0

    @property
    def paced_threads(self) -> float:
        """How many threads are waiting for the rate."""
        return self._paced_s / self._elapsed_s if self._elapsed_s else 0
