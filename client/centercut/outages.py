"""Waiting goes on through a restart or a short outage of the API."""

import logging
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from centercut.errors import Unreachable

PATIENCE_S = 300
POLL_S = 0.5

log = logging.getLogger("centercut")

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def patiently(ask: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
    """Repeats a call for as long as the API is away, up to a limit. The call must change nothing."""
    give_up_at = None
    while True:
        try:
            return ask(*args, **kwargs)
        except Unreachable as error:
            if give_up_at is None:
                give_up_at = time.monotonic() + PATIENCE_S
                log.warning("%s Trying again for %d s.", error, PATIENCE_S)
            if time.monotonic() > give_up_at:
                raise
            time.sleep(POLL_S)
