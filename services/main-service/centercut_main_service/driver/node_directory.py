"""Which nodes can take work: those that server-mgmt calls available, and that answer this replica."""

import asyncio
import logging
import time

import httpx

from centercut_shared.contracts.base import Page
from centercut_shared.contracts.node import Node
from centercut_shared.platform.lease import Lease

log = logging.getLogger(__name__)
_PROBE_TIMEOUT = httpx.Timeout(1, connect=3)
# Spares a row of small starts the probes. Which nodes are drained is read for each of them.
_READY_FOR_S = 0.2


async def all_nodes(client: httpx.AsyncClient) -> list[Node]:
    nodes: list[Node] = []
    cursor: str | None = "0"
    while cursor:
        response = await client.get("/nodes", params={"cursor": cursor, "limit": 1000})
        page = Page[Node].model_validate_json(response.raise_for_status().content)
        nodes, cursor = nodes + page.items, page.next
    return nodes


class NodeDirectory:
    def __init__(self, client: httpx.AsyncClient, lease: Lease) -> None:
        self._client = client
        self._lease = lease
        self._registered: dict[str, Node] = {}
        self._silent_since: dict[str, float] = {}
        self._ready_at: dict[str, float] = {}
        self._usable: list[Node] = []
        self._lock = asyncio.Lock()
        self._probed_at = float("-inf")
        self._registry_answers = True
        self.has_answered = False
        self.drained: set[str] = set()

    def urls_for(self, processing_service: str) -> dict[str, str]:
        return {node.name: node.url for node in self._usable if node.processing_service == processing_service}

    async def refresh(self, *, probe: bool = True) -> None:
        asked_at = time.monotonic()
        async with self._lock:
            if self._probed_at >= asked_at:
                return  # Another caller's refresh began after this one asked.
            began = time.monotonic()
            await self._read_registry()
            if probe:
                nodes = list(self._registered.values())
                answers = await asyncio.gather(*map(self._answers, nodes))
                self._usable = [node for node, answer in zip(nodes, answers, strict=True) if answer]
                self._probed_at = began

    async def _read_registry(self) -> None:
        """While server-mgmt is down, its last answer stands."""
        try:
            nodes = await all_nodes(self._client)
        except httpx.HTTPError as error:
            if self._registry_answers and self._registered:
                log.warning("server-mgmt does not answer", extra={"error": repr(error)})
            self._registry_answers = False
            return
        self._registry_answers = self.has_answered = True
        self.drained = {node.name for node in nodes if not node.enabled}
        available = {node.name: node for node in nodes if node.available}
        # Just after a database outage, a node's silence says nothing about the node.
        self._registered = self._registered | available if self._lease.is_recovering else available

    async def _answers(self, node: Node) -> bool:
        if time.monotonic() - self._ready_at.get(node.url, float("-inf")) < _READY_FOR_S:
            return True
        self._ready_at.pop(node.url, None)
        try:
            is_ready = (await self._client.get(f"{node.url}/readyz", timeout=_PROBE_TIMEOUT)).is_success
        except (httpx.ConnectError, httpx.ConnectTimeout):
            return False
        except httpx.TransportError:
            # Slow is not dead, until it has lasted as long as a lease.
            now = time.monotonic()
            return now - self._silent_since.setdefault(node.url, now) < self._lease.seconds
        self._silent_since.pop(node.url, None)
        if is_ready:
            self._ready_at[node.url] = time.monotonic()
        return is_ready
