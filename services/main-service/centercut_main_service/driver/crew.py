"""An execution's threads: each is one chunk call at a time to its node."""

import asyncio
import logging
from collections import Counter, deque
from dataclasses import dataclass

import httpx
import msgspec

from centercut_main_service.driver.assignment import Assignment
from centercut_main_service.driver.board import Lane
from centercut_shared.loops import cancel
from centercut_shared.models.chunk import ChunkOrder, ChunkReport, Halt
from centercut_shared.peers import peer_client
from centercut_shared.settings import Settings

log = logging.getLogger(__name__)
_read_report = msgspec.json.Decoder(ChunkReport).decode
# A chunk may take longer and loses nothing by it: its lane is then watched in the database.
_CHUNK_TIMEOUT_S = 120


@dataclass
class Errand:
    node: str
    url: str
    lane: Lane
    order: ChunkOrder
    # None if the call brought no report.
    report: ChunkReport | None = None


class Crew:
    def __init__(self, settings: Settings, wake: asyncio.Event) -> None:
        self._settings = settings
        self._wake = wake
        # A client per thread: httpx scans its whole pool for each request.
        self._idle_clients: dict[str, list[httpx.AsyncClient]] = {}
        self._errands: dict[asyncio.Task[None], Errand] = {}
        self._busy: Counter[str] = Counter()
        self._halts: set[asyncio.Task[None]] = set()
        self.assignment: Assignment = {}
        self.returned: deque[Errand] = deque()

    def free_node(self, orphans: Counter[str]) -> str | None:
        """The node with the largest part of its threads idle, if any has one."""
        loads = {name: (self._busy[name] + orphans[name]) / s.threads for name, s in self.assignment.items()}
        name = min(loads, key=loads.__getitem__, default=None)
        return name if name and loads[name] < 1 else None

    def send(self, node: str, lane: Lane, order: ChunkOrder) -> None:
        errand = Errand(node, self.assignment[node].url, lane, order)
        task = asyncio.create_task(self._call(errand, self.assignment[node].threads))
        task.add_done_callback(self._returned)
        self._errands[task] = errand
        self._busy[node] += 1

    def halt(self, client: httpx.AsyncClient, halt: Halt) -> None:
        """Tell the nodes at once what they would otherwise read in the database a moment later."""
        for url in {errand.url for errand in self._errands.values()}:
            task = asyncio.create_task(_tell(client, url, halt))
            task.add_done_callback(self._halts.discard)
            self._halts.add(task)

    def abandon_calls_except_to(self, urls: set[str]) -> None:
        """A frozen node would never answer; one that drains will free its lanes in the database."""
        for task, errand in self._errands.items():
            if errand.url not in urls:
                task.cancel()

    async def close(self) -> None:
        await cancel(*self._errands, *self._halts)
        for clients in self._idle_clients.values():
            for client in clients:
                await client.aclose()

    async def _call(self, errand: Errand, threads: int) -> None:
        idle = self._idle_clients.setdefault(errand.url, [])
        client = idle.pop() if idle else peer_client(self._settings)
        first_slot_s = threads / errand.order.rate if errand.order.rate else 0
        timeout = httpx.Timeout(_CHUNK_TIMEOUT_S + first_slot_s, connect=10)
        try:
            order = msgspec.json.encode(errand.order)
            response = await client.post(f"{errand.url}/chunks", content=order, timeout=timeout)
            errand.report = _read_report(response.raise_for_status().content)
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            log.debug("chunk call failed", extra={"node": errand.node, "error": repr(error)})
        finally:
            idle.append(client)

    def _returned(self, task: asyncio.Task[None]) -> None:
        errand = self._errands.pop(task)
        self._busy[errand.node] -= 1
        self.returned.append(errand)
        self._wake.set()


async def _tell(client: httpx.AsyncClient, url: str, halt: Halt) -> None:
    try:
        await client.post(f"{url}/chunks/halt", content=msgspec.json.encode(halt))
    except httpx.HTTPError as error:
        log.debug("halt call failed", extra={"url": url, "error": repr(error)})
