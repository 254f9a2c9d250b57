"""/nodes: registration, availability and drain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from asyncpg import Record
from fastapi import APIRouter, Depends, Request

from centercut_server_mgmt.pods import Pods
from centercut_shared.contracts.base import Code, Page
from centercut_shared.contracts.node import Heartbeat, Node, NodeChange
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.platform.access import Internal, Operator, Viewer
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Database, load_queries
from centercut_shared.platform.departments import Within
from centercut_shared.platform.parameters import Paging

SQL = load_queries(__file__)
router = APIRouter(prefix="/nodes", tags=["nodes"])


@dataclass
class Registry:
    db: Database
    lease_s: float
    pods: Pods

    async def find(
        self,
        name: str | None = None,
        after: int = 0,
        limit: int | None = None,
        jobs: Sequence[str] | None = None,
    ) -> list[Record]:
        """Nodes serve every department. With `jobs`, only the threads of those are counted."""
        return await self.db.fetch(SQL["find"], self.lease_s, name, after, limit, self.pods.terminating, jobs)

    async def get(self, name: str, jobs: Sequence[str] | None = None) -> Node:
        for row in await self.find(name, jobs=jobs):
            return Node(**row)
        raise NotFound(f"There is no node {name}.")

    async def forget_removed_pods(self) -> None:
        """A node that was scaled away is not down. One whose pod is there and silent is."""
        if (names := self.pods.names) is not None:
            await self.db.execute(SQL["note_pods"], names)
            await self.db.execute(SQL["forget_removed_pods"], names, self.lease_s)


async def _registry(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry


Nodes = Annotated[Registry, Depends(_registry)]


@router.get("")
async def list_nodes(_: Viewer, reach: Within, nodes: Nodes, page: Paging) -> Page[Node]:
    rows = await nodes.find(after=page.after, limit=page.rows_to_fetch, jobs=reach.jobs)
    return Page[Node].of(rows, page, lambda row: Node(**row), lambda row: row["position"])


@router.get("/{name}")
async def get_node(_: Viewer, reach: Within, nodes: Nodes, name: Code) -> Node:
    return await nodes.get(name, reach.jobs)


@router.patch("/{name}")
async def drain_or_restore(caller: Operator, nodes: Nodes, name: Code, change: NodeChange) -> Node:
    """A disabled node finishes its calls in flight and gets no more threads, also after a restart."""
    async with nodes.db.transaction() as transaction:
        if await transaction.fetchval(SQL["set_enabled"], name, change.enabled):
            await audit(transaction, caller.name, "restore" if change.enabled else "drain", f"nodes/{name}")
    return await nodes.get(name)


@router.delete("/{name}", status_code=204)
async def forget(caller: Operator, nodes: Nodes, name: Code) -> None:
    await nodes.get(name)
    async with nodes.db.transaction() as transaction:
        if not await transaction.fetchval(SQL["forget_if_dead"], name, nodes.lease_s):
            raise Conflict(
                ProblemCode.NODE_ALIVE, f"Node {name} is alive. Disable it to drain it, or stop it first."
            )
        await audit(transaction, caller.name, "delete", f"nodes/{name}")


@router.put("/{name}/heartbeat", status_code=204)
async def heartbeat(_: Internal, nodes: Nodes, name: Code, beat: Heartbeat) -> None:
    """For nodes only. The first one registers the node."""
    fields = (beat.url, beat.processing_service, beat.instance, beat.owner_id, beat.draining)
    # Noted here too, as a pod may come and go between two passes of `forget_removed_pods`.
    is_pod = name in (nodes.pods.names or ())
    if not await nodes.db.fetchval(SQL["heartbeat"], name, *fields, nodes.lease_s, is_pod):
        raise Conflict(ProblemCode.NAME_TAKEN, f"A newer process has taken the name {name}.")
