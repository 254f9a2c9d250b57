"""An execution's threads: each is one chunk call at a time to its node."""

import asyncio
import logging
import time
from collections import Counter, deque
from dataclasses import dataclass
from functools import partial

import msgspec

from centercut_main_service.driver.assignment import Assignment
from centercut_main_service.driver.batcher import Batcher
from centercut_main_service.driver.lane_queue import Lane
from centercut_shared.contracts.chunk import ChunkOrder, ChunkReport, Halt
from centercut_shared.contracts.pace import Readings, Terms
from centercut_shared.platform import curl, open_files
from centercut_shared.platform.loops import cancel
from centercut_shared.platform.settings import Settings

CONNECT_TIMEOUT_S = 10
_EXCHANGE_TIMEOUT_S = 2
_MOST_ANSWER_BYTES = 64 * 2**20
_read_readings = msgspec.json.Decoder(list[Readings]).decode


class NodeFailed(Exception):
    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        # None if the node did not answer.
        self.status = status


class NodeLine:
    def __init__(self, settings: Settings) -> None:
        self._client = curl.Client(
            {
                "authorization": f"Bearer {settings.token.get_secret_value()}",
                "content-type": "application/json",
            },
            connect_timeout_s=CONNECT_TIMEOUT_S,
            idle_s=10,
            most_bytes=_MOST_ANSWER_BYTES,
        )
        self.most_chunks = open_files.room_for_threads()
        self.chunks = 0
        self._exchanges: dict[str, Batcher[Terms, Readings]] = {}

    async def post(self, url: str, message: object, timeout_s: float) -> bytes:
        answer = await self._client.request("POST", url, [], msgspec.json.encode(message), timeout_s)
        if isinstance(answer, curl.Failure):
            raise NodeFailed(answer.reason)
        if answer.status >= 300:
            raise NodeFailed(f"{url} answered {answer.status}", answer.status)
        return answer.body

    async def exchange(self, node_url: str, terms: Terms) -> Readings:
        if node_url not in self._exchanges:
            self._exchanges[node_url] = Batcher(partial(self._exchange_all, node_url))
        return await self._exchanges[node_url].ask(terms)

    async def _exchange_all(self, node_url: str, terms: list[Terms]) -> list[Readings]:
        return _read_readings(await self.post(f"{node_url}/chunks/terms", terms, _EXCHANGE_TIMEOUT_S))

    async def close(self) -> None:
        for batcher in self._exchanges.values():
            await batcher.close()
        self._client.close()


log = logging.getLogger(__name__)
_read_report = msgspec.json.Decoder(ChunkReport).decode
# A chunk may take longer and loses nothing by it: its lane is then watched in the database.
_CHUNK_TIMEOUT_S = 120
# The driver wakes by a timer of about the same period, which may fire a little early.
_NEARLY = 0.9


@dataclass
class ChunkCall:
    node: str
    url: str
    lane: Lane
    order: ChunkOrder
    sent_at: float
    seconds: float = 0
    # None if the call brought no report.
    report: ChunkReport | None = None


class ChunkCalls:
    def __init__(self, line: NodeLine, wake: asyncio.Event) -> None:
        self._wake = wake
        self._line = line
        self._under_way: dict[asyncio.Task[None], ChunkCall] = {}
        self._busy: Counter[str] = Counter()
        self._halts: set[asyncio.Task[bytes | None]] = set()
        self.assignment: Assignment = {}
        # Since when, and how, nodes have answered with errors and no report has come.
        self.refusal: tuple[float, str] | None = None
        self.returned: deque[ChunkCall] = deque()
        self.readings: deque[Readings] = deque()
        self._told: dict[str, Terms | None] = {}
        self._heard_at: dict[str, float] = {}
        self._exchanges: dict[str, asyncio.Task[None]] = {}

    @property
    def has_room(self) -> bool:
        """However many sockets the other executions hold, each may have one."""
        return self._line.chunks < self._line.most_chunks or not self._under_way

    def free_node(self, terms: dict[str, Terms], orphans: Counter[str]) -> str | None:
        """The node with the largest part of its threads idle, if any has one."""
        loads = {
            name: (self._busy[name] + orphans[name]) / t.threads for name, t in terms.items() if t.threads
        }
        name = min(loads, key=loads.__getitem__, default=None)
        return name if name and loads[name] < 1 else None

    def send(self, node: str, lane: Lane, order: ChunkOrder) -> None:
        call = ChunkCall(node, self.assignment[node].url, lane, order, time.monotonic())
        task = asyncio.create_task(self._call(call, self.assignment[node].threads))
        task.add_done_callback(self._returned)
        self._under_way[task] = call
        self._busy[node] += 1
        self._line.chunks += 1
        self._told[node] = order.terms

    def any_from_before(self, revision: int) -> bool:
        return any(call.order.revision < revision for call in self._under_way.values())

    def tell(self, terms: dict[str, Terms], every_s: float) -> None:
        """Orders carry the terms and reports the readings; where chunks are long, this does both."""
        now = time.monotonic()
        for node, wanted in terms.items():
            is_news = wanted.is_news_after(self._told.get(node))
            is_due = now - self._heard_at.setdefault(node, now) >= _NEARLY * every_s
            if self._busy[node] and (is_news or is_due) and node not in self._exchanges:
                self._told[node], self._heard_at[node] = wanted, now
                self._exchanges[node] = asyncio.create_task(
                    self._exchange(node, self.assignment[node].url, wanted)
                )

    def halt(self, halt: Halt) -> None:
        """Tell the nodes at once what they would otherwise read in the database a moment later."""
        for url in {call.url for call in self._under_way.values()}:
            task = asyncio.create_task(self._post(f"{url}/chunks/halt", halt, CONNECT_TIMEOUT_S))
            task.add_done_callback(self._halts.discard)
            self._halts.add(task)

    def abandon_calls_except_to(self, urls: set[str]) -> None:
        """A frozen node would never answer; one that drains will free its lanes in the database."""
        for task, call in self._under_way.items():
            if call.url not in urls:
                task.cancel()

    async def close(self) -> None:
        await cancel(*self._under_way, *self._halts, *self._exchanges.values())

    async def _call(self, call: ChunkCall, threads: int) -> None:
        first_slot_s = threads / call.order.rate if call.order.rate else 0
        if answer := await self._post(f"{call.url}/chunks", call.order, _CHUNK_TIMEOUT_S + first_slot_s):
            call.report, self.refusal = _read_report(answer), None
            self._heard_at[call.node] = time.monotonic()

    async def _exchange(self, node: str, url: str, terms: Terms) -> None:
        try:
            self.readings.append(await self._line.exchange(url, terms))
            self._wake.set()
        except NodeFailed as error:
            log.debug("call to a node failed", extra={"url": url, "error": str(error)})
        finally:
            del self._exchanges[node]

    async def _post(self, url: str, message: msgspec.Struct, timeout_s: float) -> bytes | None:
        try:
            return await self._line.post(url, message, timeout_s)
        except NodeFailed as error:
            if error.status is None:
                log.debug("call to a node failed", extra={"url": url, "error": str(error)})
            elif self.refusal is None:
                self.refusal = time.monotonic(), str(error)
                log.warning("a node refused a call", extra={"error": str(error)})
            return None

    def _returned(self, task: asyncio.Task[None]) -> None:
        call = self._under_way.pop(task)
        self._busy[call.node] -= 1
        self._line.chunks -= 1
        call.seconds = time.monotonic() - call.sent_at
        self.returned.append(call)
        self._wake.set()
