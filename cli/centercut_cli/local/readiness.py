"""Keeps a local system's /readyz at 503 until its nodes have arrived."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from centercut_shared.contracts.problems import Unavailable
from centercut_shared.platform.runtime import Runtime, Service, peer_client


@asynccontextmanager
async def lifespan(_: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    # By URL, since after a crash a node's name still stands for the dead process for one lease.
    missing = set(runtime.settings.expected_nodes)

    async def nodes_have_arrived() -> None:
        if missing:
            nodes = (await api.get("/nodes", params={"limit": 1000})).json().get("items", [])
            # One that an operator drained stays drained after a restart, and must not be waited for.
            missing.difference_update(n["url"] for n in nodes if n["available"] or not n["enabled"])
        if missing:
            raise Unavailable(f"Waiting for {len(missing)} of the nodes.")

    async with peer_client(runtime.settings) as api:
        runtime.ready_checks.append(nodes_have_arrived)
        yield


service = Service("readiness", [], lifespan)
