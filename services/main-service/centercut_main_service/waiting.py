"""`?wait=`: holding answers until their executions and runs have settled.

One query serves all of a replica's callers. It polls, since LISTEN does not pass through PgBouncer; what
settles on this replica brings the next look forward, and a round that ends here needs none.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Request

from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Invalid
from centercut_shared.platform.database import UNREACHABLE, Connection, after_commit, load_queries
from centercut_shared.platform.loops import cancel, in_background, repeat, wait_for
from centercut_shared.platform.runtime import Runtime

SQL = load_queries(__file__)

MAX_WAIT_S = 3600
LOOK_EVERY_S = 0.16
_LEAST_PAUSE_S = 0.06

Kind = Literal["execution", "run"]


class Callers:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._callers: dict[asyncio.Future[None], tuple[Kind, int]] = {}
        self._has_callers = asyncio.Event()

    async def until_settled(self, kind: Kind, number: int) -> None:
        if not self._callers:
            self._runtime.work_settled.clear()  # The caller has just read what was true until now.
        settled = asyncio.get_running_loop().create_future()
        self._callers[settled] = kind, number
        self._has_callers.set()
        try:
            await settled
        finally:
            del self._callers[settled]
            if not self._callers:
                self._has_callers.clear()

    def settle(self, kind: Kind, number: int) -> None:
        for settled, subject in self._callers.items():
            if subject == (kind, number) and not settled.done():
                settled.set_result(None)

    async def look_when_due(self) -> None:
        await self._has_callers.wait()
        await wait_for(self._runtime.work_settled, LOOK_EVERY_S - _LEAST_PAUSE_S)
        self._runtime.work_settled.clear()
        await self._look()

    async def _look(self) -> None:
        # A copy: one who comes during the query may wait for something that was resumed after it.
        callers = dict(self._callers)
        ids = ([n for kind, n in callers.values() if kind == one] for one in ("execution", "run"))
        try:
            under_way = set(map(tuple, await self._runtime.db.fetch(SQL["under_way"], *ids)))
        except UNREACHABLE as error:
            for settled in callers:
                if not settled.done():
                    settled.set_exception(error)
            return
        for settled, subject in callers.items():
            if subject not in under_way and not settled.done():
                settled.set_result(None)


@asynccontextmanager
async def looking_out(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    callers = app.state.callers = Callers(runtime)
    async with in_background(repeat(callers.look_when_due, _LEAST_PAUSE_S)):
        yield


async def answer_at_commit(app: FastAPI, transaction: Connection, execution_id: int, _: Job) -> None:
    after_commit(transaction, partial(app.state.callers.settle, "execution", execution_id))


@dataclass(frozen=True)
class Waiter:
    request: Request

    async def until_settled(self, kind: Kind, number: int, seconds: float) -> None:
        """Or until the time is over, or this replica shuts down. Raises if the caller hangs up."""
        state = self.request.app.state
        ends = state.callers.until_settled(kind, number), state.runtime.draining.wait(), self._hang_up()
        tasks = [asyncio.create_task(end) for end in ends]
        try:
            done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await cancel(*tasks)
        for task in done:
            task.result()

    async def _hang_up(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass
        raise Invalid("The caller has hung up.")


async def _waiter(request: Request) -> Waiter:
    return Waiter(request)


Waiting = Annotated[Waiter, Depends(_waiter)]
