"""What an execution announces. Listeners write in its transaction, so effects commit with their cause."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from centercut_shared.contracts.job import Job
from centercut_shared.platform.database import Connection, after_commit

# Gets the execution's id, and the job as its plan has it.
Listener = Callable[[Connection, int, Job], Awaitable[None]]


class Event:
    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    @contextmanager
    def heard_by(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    async def announce(self, transaction: Connection, execution_id: int, job: Job) -> None:
        for listener in self._listeners:
            await listener(transaction, execution_id, job)


def waking(loop: asyncio.Event, if_job: Callable[[Job], bool] = lambda _: True) -> Listener:
    """Only this replica's loop is woken; the others' poll."""

    async def wake(transaction: Connection, _: int, job: Job) -> None:
        if if_job(job):
            after_commit(transaction, loop.set)

    return wake


# Every start and resume, by any route.
STARTED = Event()
# Its row has become processing_completed or processing_error.
ROUND_ENDED = Event()
