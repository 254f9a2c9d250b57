from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from prometheus_client import Gauge

from centercut_server_mgmt import nodes
from centercut_shared.runtime import Runtime, Service

NODES = Gauge("centercut_nodes", "Registered nodes; the same on every replica.", ["available"])


@asynccontextmanager
async def lifespan(_: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    async def count_nodes() -> None:
        available = [row["available"] for row in await nodes.find(runtime)]
        NODES.labels("true").set(available.count(True))
        NODES.labels("false").set(available.count(False))

    runtime.before_scrape.append(count_nodes)
    yield


service = Service("server-mgmt", nodes.router, lifespan)
