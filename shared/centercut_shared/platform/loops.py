"""Maintenance tasks: each is a single-pass function, repeated here."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, suppress
from itertools import chain
from itertools import repeat as endless
from typing import Any

from centercut_shared.platform.database import UNREACHABLE

log = logging.getLogger(__name__)
_SPREAD_S = 0.5


async def wait_for(event: asyncio.Event, seconds: float) -> bool:
    """Sleep until the event is set, for `seconds` at most; say whether it is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def pauses_at_start(then_s: float) -> Iterator[float]:
    """Between tries to reach what is probably just starting too, as under `centercut up`."""
    return chain([0.01] * 300, endless(then_s))


async def wait_for_database(step: Callable[[], Awaitable[object]], stop: asyncio.Event) -> None:
    """Takes a step of a process's start, again and again while the database is away, as in a failover."""
    told_at = time.monotonic()
    for pause_s in pauses_at_start(1):
        try:
            await step()
            return
        except UNREACHABLE as error:
            if time.monotonic() - told_at >= 1:
                told_at = time.monotonic()
                log.warning("waiting for the database", extra={"error": repr(error)})
        await pause_start(pause_s, stop)


async def pause_start(seconds: float, stop: asyncio.Event) -> None:
    """Sleeps between two tries at a process's start, and ends the process if it is told to stop."""
    if await wait_for(stop, seconds):
        raise SystemExit("Stopped while waiting for the database.")


async def repeat(
    one_pass: Callable[[], Awaitable[object]], every_s: float, wake: asyncio.Event | None = None
) -> None:
    """Run a task for ever, through its errors. Setting `wake` brings the next pass forward."""
    wake = wake or asyncio.Event()
    name = getattr(getattr(one_pass, "func", one_pass), "__qualname__", "task")
    # Or all of a process's tasks would begin together, and keep step, each on a connection of its own.
    await wait_for(wake, random.uniform(0, min(every_s, _SPREAD_S)))
    while True:
        wake.clear()
        try:
            await one_pass()
        except UNREACHABLE as error:
            log.warning("database unreachable", extra={"task": name, "error": repr(error)})
            await asyncio.sleep(0.5)
        except Exception:
            log.exception("task failed", extra={"task": name})
            await asyncio.sleep(0.5)
        await wait_for(wake, every_s)


@asynccontextmanager
async def in_background(
    *coroutines: Coroutine[Any, Any, object],
) -> AsyncIterator[list[asyncio.Task[object]]]:
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        yield tasks
    finally:
        await cancel(*tasks)


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
