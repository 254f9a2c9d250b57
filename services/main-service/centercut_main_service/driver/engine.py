"""Adopts the running executions that nobody drives, and keeps a driver on each."""

import asyncio
import logging
import time

from centercut_main_service import control, executions
from centercut_main_service.driver import lifecycle
from centercut_main_service.driver.board import NotTheOwner
from centercut_main_service.driver.directory import Directory
from centercut_main_service.driver.driver import Driver
from centercut_shared.database import UNREACHABLE, load_queries
from centercut_shared.lease import Lease
from centercut_shared.loops import cancel
from centercut_shared.runtime import Runtime

log = logging.getLogger(__name__)
SQL = load_queries(__file__)

_RETRY_AFTER_S = 0.5
_IDLE_REFRESH_S = 2
_MOST_FAULTS = 5


class Engine:
    def __init__(self, runtime: Runtime, lease: Lease, directory: Directory) -> None:
        self._runtime = runtime
        self._lease = lease
        self._directory = directory
        self._followed_at = 0.0
        self._drivers: dict[int, asyncio.Task[None]] = {}

    async def adopt(self) -> None:
        if self._runtime.draining.is_set():
            return
        owner_id = self._lease.owner_id
        for row in await self._runtime.db.fetch(SQL["adopt"], owner_id, list(self._drivers)):
            self._drivers[row["id"]] = asyncio.create_task(self._keep_driving(row["id"], owner_id))

    async def follow_nodes(self) -> None:
        """With nothing to drive, only often enough to know the nodes should server-mgmt go down."""
        if self._drivers or time.monotonic() - self._followed_at > _IDLE_REFRESH_S:
            self._followed_at = time.monotonic()
            await self._directory.refresh(probe=bool(self._drivers))

    async def close(self) -> None:
        """Chunks under way finish on their nodes, and the next driver finds their lanes free."""
        await cancel(*self._drivers.values())

    async def _keep_driving(self, execution_id: int, owner_id: int) -> None:
        faults = 0
        try:
            while True:
                try:
                    if faults >= _MOST_FAULTS:
                        await self._give_up(execution_id, owner_id)
                    return await self._drive(execution_id, owner_id)
                except NotTheOwner:
                    return None
                except UNREACHABLE as error:
                    log.warning("driver waits for the database", extra={"error": repr(error)})
                except Exception:
                    faults += 1
                    log.exception("driver failed", extra={"execution_id": execution_id})
                await asyncio.sleep(_RETRY_AFTER_S)
        finally:
            del self._drivers[execution_id]

    async def _drive(self, execution_id: int, owner_id: int) -> None:
        db = self._runtime.db
        await lifecycle.prepare(db, execution_id, owner_id)
        await self._directory.refresh()
        execution = await executions.read(db, execution_id)
        if execution["owner_id"] != owner_id:
            raise NotTheOwner
        await Driver(self._runtime, self._directory, execution).run()

    async def _give_up(self, execution_id: int, owner_id: int) -> None:
        async with self._runtime.db.transaction() as transaction:
            await lifecycle.lock_own(transaction, execution_id, owner_id)
            await control.interrupt(
                transaction, execution_id, None, "repeated errors; see main-service's log"
            )
