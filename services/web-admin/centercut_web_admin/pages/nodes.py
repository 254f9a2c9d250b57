"""The nodes, with drain, restore and forget."""

from typing import Literal

from fastapi import Response

from centercut_web_admin.api import path_of
from centercut_web_admin.guard import page_router
from centercut_web_admin.visit import Visitor, done

router = page_router("/admin/nodes")


@router.get("")
async def list_nodes(visit: Visitor) -> Response:
    return visit.page("nodes.html", nodes=await visit.api.all("/nodes"))


@router.post("/{name}/{action}")
async def change_node(visit: Visitor, name: str, action: Literal["drain", "restore", "forget"]) -> Response:
    if action == "forget":
        await visit.api.change("DELETE", path_of("nodes", name))
        return done(f"Forgot {name}.")
    await visit.api.change("PATCH", path_of("nodes", name), {"enabled": action == "restore"})
    return done(
        f"Restored {name}." if action == "restore" else f"Draining {name}. Calls in flight finish first."
    )
