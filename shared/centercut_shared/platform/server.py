"""Runs an application under uvicorn once the schema is fit, and tells it of SIGTERM at once."""

import asyncio
import gc
import logging
import os
import socket
from types import FrameType

import uvicorn
import uvloop
from fastapi import FastAPI

from centercut_shared.platform.error_responses import TooLargeAsProblem
from centercut_shared.platform.logs import configure_logs
from centercut_shared.platform.migrate import UnfitDatabase, migrate_when_possible
from centercut_shared.platform.runtime import Runtime

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    """Migrates before it listens, and tells the services of a signal before it waits for their requests."""

    def __init__(self, config: uvicorn.Config, runtime: Runtime) -> None:
        super().__init__(config)
        self._runtime = runtime

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await migrate_when_possible(self._runtime.settings, self._runtime.draining)
        except UnfitDatabase as refusal:
            log.critical(refusal)
            raise SystemExit(os.EX_CONFIG) from None
        await super().startup(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn waits for open requests before the lifespan ends, and chunks are open requests.
        # A second signal does not force an exit: that would leave calls in flight in doubt.
        asyncio.get_running_loop().call_soon_threadsafe(self._runtime.draining.set)
        self.should_exit = True


def serve(app: FastAPI, host: str, port: int) -> None:
    """Serves until SIGTERM or SIGINT."""
    runtime: Runtime = app.state.runtime
    configure_logs(runtime.settings.log_level)
    config = uvicorn.Config(
        TooLargeAsProblem(app),
        host,
        port,
        http="httptools",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        backlog=4096,
        # Longer than any client keeps an idle connection, so that the client closes it first.
        timeout_keep_alive=75,
        # A node waits for its calls however long they take; the others not for a stalled download.
        timeout_graceful_shutdown=None if runtime.settings.node_name else 30,
    )
    # Start-up objects never die, and records die young: collect less, and less often.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    uvloop.run(_Server(config, runtime).serve())
