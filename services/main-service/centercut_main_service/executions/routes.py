"""/executions."""

import time
from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Query

from centercut_main_service.executions import resolving, rounds, tuning
from centercut_main_service.executions.previews import check_resume_all, held_to
from centercut_main_service.stored_replies import StoredReplies
from centercut_main_service.waiting import MAX_WAIT_S, Waiting
from centercut_shared.contracts.base import MAX_INT, JobId, Page
from centercut_shared.contracts.execution import (
    ACTIVE,
    RESUMABLE,
    UNDER_WAY,
    Affected,
    Execution,
    OfDate,
    Reregistration,
    Resolution,
    Resume,
    Start,
    Status,
    Tuning,
)
from centercut_shared.contracts.loss import Hold, Release
from centercut_shared.contracts.problems import Changed, Conflict, Invalid, ProblemCode
from centercut_shared.contracts.remedies import NextSteps
from centercut_shared.contracts.replies import UnclearReplies
from centercut_shared.ledger import unclear
from centercut_shared.lifecycle import control, holds, moves, remedies, starting
from centercut_shared.lifecycle.obstacles import situation_of
from centercut_shared.platform.access import Operator, Viewer
from centercut_shared.platform.conditions import AsSeen, Condition, NoBody, previewable
from centercut_shared.platform.database import Connection, load_queries
from centercut_shared.platform.departments import BY_PATH, Within
from centercut_shared.platform.idempotency import Retry
from centercut_shared.platform.loops import wait_for
from centercut_shared.platform.parameters import Paging, RowId
from centercut_shared.platform.runtime import CurrentRuntime, Db, Runtime

SQL = load_queries(__file__)
_AWAIT_NEW_THREADS_S = 2


async def _refusals_with_remedies(runtime: CurrentRuntime) -> AsyncIterator[None]:
    async with remedies.added_to_obstacles(runtime.db, runtime.settings.time_zone):
        yield


router = APIRouter(
    prefix="/executions", tags=["executions"], dependencies=[BY_PATH, Depends(_refusals_with_remedies)]
)


@router.get("")
async def list_executions(
    _: Viewer,
    reach: Within,
    runtime: CurrentRuntime,
    page: Paging,
    job_id: JobId | None = None,
    status: Annotated[list[Status] | None, Query()] = None,
    processing_date: date | None = None,
    acceptance_no: Annotated[int | None, Query(ge=1, le=MAX_INT)] = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> Page[Execution]:
    """In a list, only the stopped executions have their `remedies`."""
    async with runtime.db.transaction() as transaction:
        filters = job_id, status, processing_date, acceptance_no
        rows = await transaction.fetch(
            SQL["list"], *filters, page.after, page.rows_to_fetch, order == "newest", reach.jobs
        )
        shown = Page[Execution].of(rows, page, Execution.from_row, lambda row: row["id"])
        if stopped := [execution for execution in shown.items if execution.status in RESUMABLE]:
            await _add_remedies(transaction, runtime, stopped)
    return shown


@previewable(router, "", status_code=202)
async def start(
    caller: Operator, reach: Within, runtime: CurrentRuntime, condition: AsSeen, retry: Retry, wanted: Start
) -> Execution:
    """Start the one registered execution that matches."""
    reach.require("job_id", f"job:{wanted.job_id}")

    async def work() -> Execution:
        execution_id = await _find_registered(transaction, wanted)
        await starting.start(transaction, execution_id, caller.name, runtime.settings.time_zone, manner)
        return await _show(transaction, runtime, execution_id)

    manner = _manner(wanted, condition, runtime)
    async with runtime.db.transaction() as transaction:
        return await retry.once(transaction, wanted.model_dump_json(), Execution, work)


@router.post("/stop-all")
async def stop_all(
    caller: Operator,
    reach: Within,
    runtime: CurrentRuntime,
    of: Annotated[OfDate, Body(default_factory=OfDate)],
) -> Affected:
    affected = Affected()
    for row in await runtime.db.fetch(SQL["to_stop"], of.processing_date, reach.jobs):
        try:
            async with runtime.db.transaction() as transaction:
                await control.stop(transaction, row["id"], caller.name, with_all=True)
                affected.items.append(await _show(transaction, runtime, row["id"]))
        except Conflict as conflict:
            affected.skipped[row["id"]] = conflict.detail
    affected.items.sort(key=lambda execution: execution.id)
    return affected


@previewable(router, "/resume-all")
async def resume_all(
    caller: Operator,
    reach: Within,
    runtime: CurrentRuntime,
    condition: AsSeen,
    of: Annotated[OfDate, Body(default_factory=OfDate)],
) -> Affected:
    """Resume what stop-all stopped, and nothing else."""
    affected = Affected()
    zone = runtime.settings.time_zone
    rows = await runtime.db.fetch(SQL["to_resume"], of.processing_date, reach.jobs)
    conditions = await check_resume_all(runtime, rows, condition)
    for row in rows:
        check = held_to(conditions[row["id"]], runtime.settings.today())
        try:
            async with runtime.db.transaction() as transaction:
                await starting.resume_as_it_was(transaction, row["id"], caller.name, zone, check)
                affected.items.append(await _show(transaction, runtime, row["id"]))
        except Conflict as conflict:
            affected.skipped[row["id"]] = conflict.detail
        except Changed:
            affected.skipped[row["id"]] = f"Execution {row['id']} stays stopped: it is no longer as shown."
    return affected


@router.get("/hold")
async def get_hold(_: Viewer, reach: Within, db: Db) -> Hold:
    return await holds.show(db, reach.jobs)


@router.post("/hold/release")
async def release_hold(caller: Operator, db: Db, wanted: Release) -> Hold:
    """Files and runs that come from now on go as usual. Each earlier one still needs `reconciled`."""
    async with db.transaction() as transaction:
        await holds.release(transaction, caller.name, wanted)
        return await holds.show(transaction)


@router.get("/{execution_id}")
async def get_execution(
    _: Viewer,
    runtime: CurrentRuntime,
    waiter: Waiting,
    execution_id: RowId,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_S)] = 0,
) -> Execution:
    """`wait` holds the answer for that many seconds at most, while it runs, stops or awaits results."""
    row = await moves.read(runtime.db, execution_id)
    if wait and row["status"] in UNDER_WAY:
        await waiter.until_settled("execution", execution_id, wait)
        row = await moves.read(runtime.db, execution_id)
    if row["status"] in (*ACTIVE, Status.PROCESSING_COMPLETED):  # These have no remedies.
        return Execution.from_row(row)
    async with runtime.db.transaction(is_witnessed=False) as transaction:
        return await _show(transaction, runtime, execution_id)


@router.patch("/{execution_id}")
async def tune(caller: Operator, runtime: CurrentRuntime, execution_id: RowId, wanted: Tuning) -> Execution:
    async with runtime.db.transaction() as transaction:
        await tuning.tune(transaction, execution_id, caller.name, wanted)
    deadline = time.monotonic() + _AWAIT_NEW_THREADS_S
    while True:
        row = await moves.read(runtime.db, execution_id)
        is_applied = row["status"] != Status.RUNNING or _is_assigned(row["threads"], row["plan"]["job"])
        if is_applied or time.monotonic() > deadline or await wait_for(runtime.draining, 0.05):
            return Execution.from_row(row)


def _is_assigned(threads: dict[str, int], job: dict[str, Any]) -> bool:
    manual = {node: count for node, count in job["node_threads"].items() if count}
    return threads == manual if manual else sum(threads.values()) == job["threads"]


@router.post("/{execution_id}/stop")
async def stop(caller: Operator, runtime: CurrentRuntime, execution_id: RowId) -> Execution:
    async with runtime.db.transaction() as transaction:
        await control.stop(transaction, execution_id, caller.name)
        return await _show(transaction, runtime, execution_id)


@previewable(router, "/{execution_id}/resume", status_code=202)
async def resume(
    caller: Operator,
    runtime: CurrentRuntime,
    condition: AsSeen,
    retry: Retry,
    execution_id: RowId,
    wanted: Annotated[Resume, Body(default_factory=Resume)],
) -> Execution:
    """`stop_after` makes it a trial of that many more records."""

    async def work() -> Execution:
        await starting.resume(transaction, execution_id, caller.name, runtime.settings.time_zone, manner)
        return await _show(transaction, runtime, execution_id)

    manner = _manner(wanted, condition, runtime)
    async with runtime.db.transaction() as transaction:
        return await retry.once(transaction, wanted.model_dump_json(), Execution, work)


@previewable(router, "/{execution_id}/cancel")
async def cancel(
    caller: Operator, runtime: CurrentRuntime, condition: AsSeen, execution_id: RowId, _: NoBody
) -> Execution:
    async with runtime.db.transaction() as transaction:
        await control.cancel(transaction, execution_id, caller.name, condition)
        return await _show(transaction, runtime, execution_id)


@previewable(router, "/{execution_id}/reregister", status_code=201)
async def reregister(
    caller: Operator,
    condition: AsSeen,
    runtime: CurrentRuntime,
    retry: Retry,
    execution_id: RowId,
    wanted: Annotated[Reregistration, Body(default_factory=Reregistration)],
) -> Execution:
    """Answers with the next round, which waits for its start unless the call says `start`.

    Skipped records that are named by number go back into their own round, if that has not ended.
    """

    async def work() -> Execution:
        new_id = await rounds.reregister(transaction, execution_id, caller.name, wanted, condition)
        if wanted.start:
            await starting.start(transaction, new_id, caller.name, runtime.settings.time_zone)
        return await _show(transaction, runtime, new_id)

    async with rounds.repairing(runtime.db, execution_id) as transaction:
        return await retry.once(transaction, wanted.model_dump_json(), Execution, work)


@previewable(router, "/{execution_id}/resolve")
async def resolve(
    caller: Operator, runtime: CurrentRuntime, condition: AsSeen, execution_id: RowId, wanted: Resolution
) -> Execution:
    await resolving.resolve(runtime.db, execution_id, caller.name, wanted, condition)
    async with runtime.db.transaction(is_witnessed=False) as transaction:
        return await _show(transaction, runtime, execution_id)


@router.get("/{execution_id}/next-steps")
async def get_next_steps(_: Viewer, runtime: CurrentRuntime, execution_id: RowId) -> NextSteps:
    """What can be done now about this execution's acceptance, over all its rounds, and what is in the way."""
    async with runtime.db.transaction(is_witnessed=False) as transaction:
        execution = await moves.read(transaction, execution_id)
        return await remedies.next_steps(transaction, execution["acceptance_id"], runtime.settings.time_zone)


@router.get("/{execution_id}/unclear-replies")
async def list_unclear_replies(_: Operator, db: Db, execution_id: RowId) -> UnclearReplies:
    """The kinds of reply that keep records in doubt under the present definitions, each with its rule."""
    async with db.transaction() as transaction:
        execution, now = (
            await moves.read(transaction, execution_id),
            await situation_of(transaction, execution_id),
        )
        replies = await StoredReplies.of(transaction, execution, now.job, now.service)
        return UnclearReplies(items=replies.kinds(await unclear.page(transaction, execution_id)))


async def _show(transaction: Connection, runtime: Runtime, execution_id: int) -> Execution:
    execution = Execution.from_row(await moves.read(transaction, execution_id))
    if execution.status not in ACTIVE:
        await _add_remedies(transaction, runtime, [execution])
    return execution


async def _add_remedies(transaction: Connection, runtime: Runtime, executions: list[Execution]) -> None:
    found = await remedies.of_rounds(transaction, [one.id for one in executions], runtime.settings.time_zone)
    for execution in executions:
        execution.remedies = found[execution.id]


async def _find_registered(transaction: Connection, wanted: Start) -> int:
    """The id of the one registered execution that matches."""
    job_id = wanted.job_id
    if not await transaction.fetchval(SQL["job_exists"], job_id):
        raise Invalid.field("job_id", f"there is no job {job_id}")
    match = job_id, wanted.acceptance_no, wanted.processing_date, wanted.round_no
    rows = await transaction.fetch(SQL["find_registered"], *match)
    if not rows:
        raise Conflict(
            ProblemCode.NOTHING_TO_START, f"Job {job_id} has no registered execution that matches."
        )
    if len(rows) > 1:
        numbers = ", ".join(str(row["acceptance_no"]) for row in rows)
        detail = f"Several acceptances of job {job_id} match ({numbers}); name one by acceptance_no."
        raise Conflict(ProblemCode.SEVERAL_TO_START, detail)
    return int(rows[0]["id"])


def _manner(wanted: Resume, condition: Condition, runtime: Runtime) -> starting.Manner:
    check = held_to(condition, runtime.settings.today())
    return starting.Manner(
        wanted.stop_after, reconciled=wanted.reconciled, last_check=check, out_of_hours=wanted.out_of_hours
    )
