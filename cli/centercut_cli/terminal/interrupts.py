"""Ctrl-C and SIGTERM, which mean the same."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A wrapper such as `timeout` or `uv run` passes on a signal that the terminal has sent too.
_ECHO_S = 1.0


class Interrupts:
    """From its creation on, each signal raises KeyboardInterrupt, unless it is deferred."""

    def __init__(self) -> None:
        self.seen = False
        self._seen_at = 0.0
        self._deferring = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Within it, the first signal only sets `seen`."""
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False

    def _handle(self, *_: object) -> None:
        is_first = not self.seen
        if not is_first and time.monotonic() - self._seen_at < _ECHO_S:
            return
        self.seen, self._seen_at = True, time.monotonic()
        if not (is_first and self._deferring):
            raise KeyboardInterrupt
