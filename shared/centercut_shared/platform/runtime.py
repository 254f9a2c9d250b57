"""What the services in one process share, what each of them brings, and how they call one another."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import httpx
from fastapi import APIRouter, Depends, FastAPI, Request

from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from centercut_shared.platform.stalls import Inspector

if TYPE_CHECKING:
    from centercut_shared.platform.sign_in.provider import Provider


@dataclass
class Runtime:
    """What the services in one process share."""

    settings: Settings
    db: Database
    # Set on SIGTERM, while requests are still open: long ones must now wind up.
    draining: asyncio.Event = field(default_factory=asyncio.Event)
    # Set after a commit that may have ended an execution or a run, for those who wait for that.
    work_settled: asyncio.Event = field(default_factory=asyncio.Event)
    # Each raises `Unavailable` to fail /readyz.
    ready_checks: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    # Each refreshes gauges before /metrics is rendered.
    before_scrape: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.settings)

    @cached_property
    def provider(self) -> "Provider":
        """The company's identity provider. Its libraries are loaded only where an issuer is set."""
        from centercut_shared.platform.sign_in.provider import Provider

        return Provider(self.settings)


@dataclass(frozen=True)
class Service:
    """What a service brings to a process. Its `lifespan` runs its background work."""

    name: str
    routers: Sequence[APIRouter]
    lifespan: Callable[[FastAPI, Runtime], AbstractAsyncContextManager[None]] | None = None
    # Paths that the service guards by itself, with no bearer token.
    is_public: Callable[[str], bool] | None = None
    # Its share of the process's pool.
    connections: int = 4


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _database(request: Request) -> Database:
    return (await _runtime(request)).db


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
Db = Annotated[Database, Depends(_database)]


def peer_trust(settings: Settings) -> ssl.SSLContext | bool:
    """Whom calls between services trust, as httpx's `verify`. On loopback they need no root certificates."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if settings.url.startswith("http://127.0.0.1:") else True


def peer_client(settings: Settings, *, timeout_s: float = 5) -> httpx.AsyncClient:
    """A client for calls to the other services, with the root token."""
    return httpx.AsyncClient(
        base_url=settings.url,
        headers={"Authorization": f"Bearer {settings.token.get_secret_value()}"},
        timeout=httpx.Timeout(timeout_s, connect=3),
        verify=peer_trust(settings),
        trust_env=False,
    )
