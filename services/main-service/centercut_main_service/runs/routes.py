"""/runs: start, read, resume and cancel."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from centercut_main_service.runs import steering, transitions, views
from centercut_main_service.runs.coordinator import CurrentCoordinator
from centercut_main_service.runs.transitions import NewRun
from centercut_main_service.waiting import MAX_WAIT_S, Waiter, Waiting
from centercut_shared.contracts.base import Page
from centercut_shared.contracts.chain import Target
from centercut_shared.contracts.problems import NotFound
from centercut_shared.contracts.run import Resumption, Run, RunRequest, RunStatus, TriggerState
from centercut_shared.platform.access import Caller, Operator, Role, Viewer
from centercut_shared.platform.conditions import AsSeen, NoBody, previewable
from centercut_shared.platform.departments import BY_PATH, Within
from centercut_shared.platform.idempotency import Retry
from centercut_shared.platform.parameters import Paging, RowId
from centercut_shared.platform.runtime import CurrentRuntime, Db, Runtime

router = APIRouter(prefix="/runs", tags=["runs"], dependencies=[BY_PATH])

# Enough for a script that ignores SIGTERM to be killed.
CANCEL_WAIT_S = 8


class _Named(BaseModel):
    """What an Idempotency-Key remembers. A retry gets that run as it is by then."""

    id: int


async def _show(runtime: Runtime, caller: Caller, run_id: int) -> Run:
    with_output = caller.role >= Role.OPERATOR
    for run in await views.read(runtime.db, [run_id], own_output=with_output, step_output=with_output):
        return run
    raise NotFound(f"There is no run {run_id}.")


async def _show_when_ended(
    runtime: Runtime, waiter: Waiter, caller: Caller, run_id: int, wait_s: float
) -> Run:
    run = await _show(runtime, caller, run_id)
    if not wait_s or run.status != "running":
        return run
    await waiter.until_settled("run", run_id, wait_s)
    return await _show(runtime, caller, run_id)


@previewable(router, "", status_code=202)
async def start_run(
    caller: Operator,
    reach: Within,
    runtime: CurrentRuntime,
    coordinator: CurrentCoordinator,
    retry: Retry,
    condition: AsSeen,
    asked: RunRequest,
) -> Run:
    """Starts a run of a job, batch job or chain.

    A chain that is already running is 409, and so is a job outside its hours. A chain's step waits for those.
    """
    reach.require("target", asked.target)
    new_run = NewRun(
        asked.target,
        "request",
        caller.name,
        asked.params,
        asked.processing_date,
        out_of_hours=asked.out_of_hours,
    )
    async with coordinator.change() as transaction:

        async def start() -> _Named:
            today = runtime.settings.today()
            await steering.require_open(transaction, new_run, runtime.settings.time_zone)
            return _Named(
                id=await steering.start(transaction, new_run, condition, today, reconciled=asked.reconciled)
            )

        started = await retry.once(transaction, asked.model_dump_json(), _Named, start)
    return await _show(runtime, caller, started.id)


@router.get("")
async def list_runs(
    caller: Viewer,
    reach: Within,
    db: Db,
    page: Paging,
    target: Target | None = None,
    status: RunStatus | None = None,
    top_level: Annotated[bool, Query(description="Leave out the runs that are steps of chains.")] = False,
    newest_first: bool = False,
) -> Page[Run]:
    """Lists runs, without the output of a chain's steps: the single run has that."""
    query = views.SQL["page_backwards" if newest_first else "page"]
    filters = target, status, top_level, page.after, page.rows_to_fetch, reach.targets, reach.lv2
    ids = [row["id"] for row in await db.fetch(query, *filters)]
    runs = await views.read(db, ids, own_output=caller.role >= Role.OPERATOR, step_output=False)
    return Page[Run].of(runs, page, lambda run: run, lambda run: run.id)


@router.get("/triggers/{target}")
async def get_trigger_state(_: Viewer, reach: Within, db: Db, target: Target) -> TriggerState:
    """What the trigger of this target is still waiting for."""
    state = await transitions.trigger_state(db, target)
    if state and reach.has(target) and all(reach.has(one.target) for one in state.after):
        return state
    raise NotFound(f"There is no trigger for {target}.")


@router.get("/{run_id}")
async def get_run(
    caller: Viewer,
    runtime: CurrentRuntime,
    waiter: Waiting,
    run_id: RowId,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_S, description="Seconds to wait for its end.")] = 0,
) -> Run:
    return await _show_when_ended(runtime, waiter, caller, run_id, wait)


@previewable(router, "/{run_id}/resume", status_code=202)
async def resume_run(
    caller: Operator,
    runtime: CurrentRuntime,
    coordinator: CurrentCoordinator,
    retry: Retry,
    condition: AsSeen,
    run_id: RowId,
    asked: Resumption | None = None,
) -> Run:
    """Repeats the steps that did not succeed, except those whose paths are in `skip`."""
    asked = asked or Resumption()
    async with coordinator.change() as transaction:

        async def resume() -> _Named:
            await steering.resume(
                transaction, run_id, asked, caller.name, condition, runtime.settings.today()
            )
            return _Named(id=run_id)

        await retry.once(transaction, asked.model_dump_json(), _Named, resume)
    return await _show(runtime, caller, run_id)


@previewable(router, "/{run_id}/cancel")
async def cancel_run(
    caller: Operator,
    runtime: CurrentRuntime,
    coordinator: CurrentCoordinator,
    condition: AsSeen,
    waiter: Waiting,
    run_id: RowId,
    _: NoBody,
) -> Run:
    """Ends its scripts and cancels the acceptances of its running steps, for good. Waits briefly for both."""
    async with coordinator.change() as transaction:
        await steering.cancel(transaction, run_id, caller.name, condition)
    return await _show_when_ended(runtime, waiter, caller, run_id, CANCEL_WAIT_S)
