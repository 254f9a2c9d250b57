"""Waiting that fails on a standstill and not on slowness, and ports for the tests' servers."""

import os
import random
import tempfile
import time
from pathlib import Path

from centercut_cli.local.folder import try_lock
from centercut_cli.local.ports import is_free

# A hash of each body that a receiver of this process has applied, with the receiver's port.
# A resend adds nothing, so a system that goes round in circles is at a standstill too.
ever_applied = set()


def records_applied():
    return len(ever_applied)


def until(condition, timeout=40, every=None, progress=records_applied):
    """Polls until the condition gives something true, and returns that. By default, ever more slowly.

    It fails once `progress` has given the same for `timeout` seconds, so a busy machine only makes it
    take longer. With `progress=None`, the time-out is a plain deadline.
    """
    progress = progress or (lambda: None)
    began = moved_at = time.monotonic()
    reached = progress()
    while not (result := condition()):
        now = time.monotonic()
        if (latest := progress()) != reached:
            reached, moved_at = latest, now
        assert now - moved_at < timeout, f"still false, and no progress for {timeout} s"
        time.sleep(every or min(max(0.05, (now - began) / 15), 0.2))
    return result


_LOCKS = Path(tempfile.gettempdir(), f"centercut-test-ports-{os.getuid()}")


def free_port():
    """A port that stays this process's, also while its server is down.

    The range is clear of outgoing connections, of the command's own choices, and of what Chromium refuses.
    """
    _LOCKS.mkdir(exist_ok=True)
    while True:
        port = random.SystemRandom().randrange(7000, 10_000)
        lock = os.open(_LOCKS / str(port), os.O_CREAT | os.O_RDWR)
        if try_lock(lock) and is_free(port):
            return port
        os.close(lock)
