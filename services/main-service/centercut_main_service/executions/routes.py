"""/executions."""

import time
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query

from centercut_main_service.executions import control, store, tuning
from centercut_main_service.waiting import MAX_WAIT_S, Waiting
from centercut_shared.contracts.base import MAX_INT, JobId, Page
from centercut_shared.contracts.execution import (
    ACTIVE,
    Affected,
    Execution,
    OfDate,
    Status,
    Tuning,
)
from centercut_shared.contracts.problems import Conflict
from centercut_shared.platform.access import Operator, Viewer
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.loops import wait_for
from centercut_shared.platform.parameters import Paging, RowId
from centercut_shared.platform.runtime import CurrentRuntime, Db

SQL = load_queries(__file__)
router = APIRouter(prefix="/executions", tags=["executions"])

_AWAIT_NEW_THREADS_S = 2


@router.get("")
async def list_executions(
    _: Viewer,
    db: Db,
    page: Paging,
    job_id: JobId | None = None,
    status: Annotated[list[Status] | None, Query()] = None,
    processing_date: date | None = None,
    acceptance_no: Annotated[int | None, Query(ge=1, le=MAX_INT)] = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> Page[Execution]:
    async with db.transaction() as transaction:
        filters = job_id, status, processing_date, acceptance_no
        rows = await transaction.fetch(
            SQL["list"], *filters, page.after, page.rows_to_fetch, order == "newest"
        )
    return Page[Execution].of(rows, page, Execution.from_row, lambda row: row["id"])


@router.post("/stop-all")
async def stop_all(caller: Operator, db: Db, of: Annotated[OfDate, Body(default_factory=OfDate)]) -> Affected:
    affected = Affected()
    for row in await db.fetch(SQL["to_stop"], of.processing_date):
        try:
            async with db.transaction() as transaction:
                await control.stop(transaction, row["id"], caller.name, with_all=True)
                affected.items.append(await store.show(transaction, row["id"]))
        except Conflict as conflict:
            affected.skipped[row["id"]] = conflict.detail
    affected.items.sort(key=lambda execution: execution.id)
    return affected


@router.get("/{execution_id}")
async def get_execution(
    _: Viewer,
    db: Db,
    waiter: Waiting,
    execution_id: RowId,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_S)] = 0,
) -> Execution:
    """`wait` holds the answer for that many seconds at most, while it is running or stopping."""
    row = await store.read(db, execution_id)
    if wait and row["status"] in ACTIVE:
        await waiter.until_settled("execution", execution_id, wait)
        row = await store.read(db, execution_id)
    return Execution.from_row(row)


@router.patch("/{execution_id}")
async def tune(caller: Operator, runtime: CurrentRuntime, execution_id: RowId, wanted: Tuning) -> Execution:
    async with runtime.db.transaction() as transaction:
        await tuning.tune(transaction, execution_id, caller.name, wanted)
    deadline = time.monotonic() + _AWAIT_NEW_THREADS_S
    while True:
        row = await store.read(runtime.db, execution_id)
        is_applied = row["status"] != Status.RUNNING or _is_assigned(row["threads"], row["plan"]["job"])
        if is_applied or time.monotonic() > deadline or await wait_for(runtime.draining, 0.05):
            return Execution.from_row(row)


def _is_assigned(threads: dict[str, int], job: dict[str, Any]) -> bool:
    manual = {node: count for node, count in job["node_threads"].items() if count}
    return threads == manual if manual else sum(threads.values()) == job["threads"]


@router.post("/{execution_id}/stop")
async def stop(caller: Operator, db: Db, execution_id: RowId) -> Execution:
    async with db.transaction() as transaction:
        await control.stop(transaction, execution_id, caller.name)
        return await store.show(transaction, execution_id)
