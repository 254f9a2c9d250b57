"""/nodes: registration, availability and drain."""

from asyncpg import Record
from fastapi import APIRouter

from centercut_shared.access import Internal, Operator, Viewer
from centercut_shared.audit import audit
from centercut_shared.database import load_queries
from centercut_shared.models.base import Code, Document, Page, Paging
from centercut_shared.models.node import Heartbeat, Node
from centercut_shared.problems import Conflict, NotFound
from centercut_shared.runtime import CurrentRuntime, Db, Runtime

SQL = load_queries(__file__)
router = APIRouter(prefix="/nodes", tags=["nodes"])


class NodeChange(Document):
    enabled: bool


async def find(
    runtime: Runtime, name: str | None = None, after: int = 0, limit: int | None = None
) -> list[Record]:
    return await runtime.db.fetch(SQL["find"], runtime.settings.lease_s, name, after, limit)


@router.get("")
async def list_nodes(_: Viewer, runtime: CurrentRuntime, page: Paging) -> Page[Node]:
    rows = await find(runtime, after=page.after, limit=page.rows_to_fetch)
    return Page[Node].of(rows, page, lambda row: Node(**row), lambda row: row["position"])


@router.get("/{name}")
async def get_node(_: Viewer, runtime: CurrentRuntime, name: Code) -> Node:
    rows = await find(runtime, name)
    if not rows:
        raise NotFound(f"There is no node {name}.")
    return Node(**rows[0])


@router.patch("/{name}")
async def drain_or_restore(caller: Operator, runtime: CurrentRuntime, name: Code, change: NodeChange) -> Node:
    """A disabled node finishes its calls in flight and gets no more threads, also after a restart."""
    async with runtime.db.transaction() as transaction:
        if await transaction.fetchval(SQL["set_enabled"], name, change.enabled):
            await audit(transaction, caller.name, "restore" if change.enabled else "drain", f"nodes/{name}")
    return await get_node(caller, runtime, name)


@router.delete("/{name}", status_code=204)
async def forget(caller: Operator, runtime: CurrentRuntime, name: Code) -> None:
    await get_node(caller, runtime, name)
    async with runtime.db.transaction() as transaction:
        if not await transaction.fetchval(SQL["forget_if_dead"], name, runtime.settings.lease_s):
            raise Conflict(f"Node {name} is alive. Disable it to drain it, or stop it first.")
        await audit(transaction, caller.name, "delete", f"nodes/{name}")


@router.put("/{name}/heartbeat", status_code=204)
async def heartbeat(_: Internal, runtime: CurrentRuntime, db: Db, name: Code, beat: Heartbeat) -> None:
    """For nodes only. The first one registers the node."""
    fields = (beat.url, beat.processing_service, beat.instance, beat.owner_id, beat.draining)
    if not await db.fetchval(SQL["heartbeat"], name, *fields, runtime.settings.lease_s):
        raise Conflict(f"A newer process has taken the name {name}.")
