"""`centercut serve`: any set of services in one process."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import StrEnum
from importlib import import_module
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

import typer
from fastapi import FastAPI
from pydantic import ValidationError

from centercut_cli.local import api_docs
from centercut_shared.contracts.problems import Unavailable
from centercut_shared.platform import server
from centercut_shared.platform.app import create_app
from centercut_shared.platform.runtime import Runtime, Service, peer_client
from centercut_shared.platform.settings import Settings


class ServiceName(StrEnum):
    JOB_MGMT = "job-mgmt"
    SERVER_MGMT = "server-mgmt"
    MAIN_SERVICE = "main-service"
    PROCESSING_SERVICE = "processing-service"
    AGGREGATION = "aggregation"
    WEB_ADMIN = "web-admin"


def serve(
    services: Annotated[list[ServiceName], typer.Argument(metavar="SERVICE...")],
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8080,
    name: Annotated[str | None, typer.Option(help="A node's name. Default: the host name.")] = None,
    host: Annotated[
        str | None,
        typer.Option(
            envvar="CENTERCUT_HOST",
            help="Address to listen on. Default: the one through which CENTERCUT_URL is reached.",
        ),
    ] = None,
) -> None:
    """Run services in this process, configured by CENTERCUT_* variables. This is what a pod runs."""
    try:
        settings = Settings()
    except ValidationError as error:
        faults = (f"CENTERCUT_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise SystemExit("\n".join(faults)) from None
    host = host or _address_towards(settings.url)
    if ServiceName.PROCESSING_SERVICE in services:
        settings.node_name = name or settings.node_name or socket.gethostname()
        settings.node_url = settings.node_url or _own_url(host, port, settings.url)
    loaded = [load_service(service) for service in dict.fromkeys(services)]
    if set(services) != {ServiceName.PROCESSING_SERVICE}:
        loaded.append(api_docs.service)
    if settings.expected_nodes:
        loaded.append(Service("readiness", [], _awaiting_nodes))
    server.serve(create_app(settings, loaded), host, port)


def load_service(name: ServiceName) -> Service:
    """Imports a service. A process loads only those that it runs, so it has no metrics of the others."""
    service: Service = import_module(f"centercut_{name.replace('-', '_')}.service").service
    return service


@asynccontextmanager
async def _awaiting_nodes(_: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    """Keeps a local system's /readyz at 503 until its nodes have arrived."""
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


def _own_url(host: str, port: int, control_url: str) -> str:
    if host in ("0.0.0.0", "::"):
        host = _address_towards(control_url)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _address_towards(url: str) -> str:
    """This machine's address on the route to `url`. Connecting a UDP socket sends nothing."""
    try:
        family, kind, _, _, address = min(socket.getaddrinfo(urlsplit(url).hostname, 9, 0, socket.SOCK_DGRAM))
        with socket.socket(family, kind) as probe:
            probe.connect(address)
            return str(ip_address(probe.getsockname()[0]))
    except OSError as error:
        raise SystemExit(f"No route to CENTERCUT_URL ({url}): {error}") from None
