"""The app factory: any set of services as one FastAPI application."""

import logging
import warnings
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from fastapi import APIRouter, Depends, FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic.warnings import UnsupportedFieldAttributeWarning

from centercut_shared.contracts.problems import Unavailable
from centercut_shared.platform import open_files, tracing
from centercut_shared.platform.access import Authentication
from centercut_shared.platform.conditions import refuse_ignored_dry_run
from centercut_shared.platform.database import UNREACHABLE, Database
from centercut_shared.platform.departments import refuse_without_rule
from centercut_shared.platform.error_responses import handle_problems
from centercut_shared.platform.http_metrics import HttpMetrics
from centercut_shared.platform.runtime import CurrentRuntime, Runtime, Service
from centercut_shared.platform.settings import Settings
from centercut_shared.platform.testimony import bear_witness

log = logging.getLogger(__name__)
# FastAPI silences this about its own fields, but not for a model that is built on first use.
warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})
MAX_DOCUMENT_BYTES = 1024 * 1024
MAX_CONNECTIONS = 12

probes = APIRouter(tags=["probes"])


@probes.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive. A database outage does not fail this: a restart would lose outcomes."""
    return {"status": "ok"}


@probes.get("/readyz", responses={503: {"description": "It is not ready, or is shutting down."}})
async def readyz(runtime: CurrentRuntime) -> dict[str, str]:
    if runtime.draining.is_set():
        raise Unavailable("Shutting down.")
    for check in runtime.ready_checks:
        await check()
    return {"status": "ready"}


@probes.get("/metrics", include_in_schema=False)
async def metrics(runtime: CurrentRuntime) -> Response:
    with suppress(*UNREACHABLE):  # The process's own metrics matter most in an outage.
        for refresh in runtime.before_scrape:
            await refresh()
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def create_app(settings: Settings, services: Sequence[Service]) -> FastAPI:
    """One application with the services' routes and the probes, behind authentication."""
    connections = min(MAX_CONNECTIONS, sum(service.connections for service in services))
    runtime = Runtime(settings, Database(settings, size=connections))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        open_files.raise_limit()
        async with AsyncExitStack() as stack:
            if tracing.is_wanted():
                stack.enter_context(tracing.exporting())
            await stack.enter_async_context(runtime.db)
            await stack.enter_async_context(bear_witness(runtime.db, settings.lease_s))
            for service in services:
                if service.lifespan:
                    await stack.enter_async_context(service.lifespan(app, runtime))
            log.info("started", extra={"services": [service.name for service in services]})
            yield

    def is_public(path: str) -> bool:
        return path in PUBLIC_PATHS or any(s.is_public and s.is_public(path) for s in services)

    app = FastAPI(
        lifespan=lifespan,
        dependencies=[Depends(refuse_without_rule), Depends(refuse_ignored_dry_run)],
        # Prometheus has the metrics. FastAPI's spans could carry URLs and errors with record contents.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        # One process holds only a part of the API, and so cannot describe it.
        openapi_url=None,
        max_body_size=MAX_DOCUMENT_BYTES,
        # No call is authenticated by a cookie, so `curl -d` may leave out the Content-Type.
        strict_content_type=False,
    )
    app.state.runtime = runtime
    for service in services:
        for router in service.routers:
            app.include_router(router)
    app.include_router(probes)
    app.add_middleware(Authentication, runtime=runtime, is_public=is_public)
    app.add_middleware(HttpMetrics)
    if tracing.is_wanted():
        app.add_middleware(tracing.TracedApi)
    handle_problems(app)
    return app
