"""Moves the run of a chain one step on: begins what is ready, or ends it."""

from asyncpg import Record

from centercut_main_service.runs import lifecycle
from centercut_main_service.runs.lifecycle import SUCCEEDED, Ending, NewRun
from centercut_main_service.runs.progress import Progress, on_failure_path
from centercut_shared.contracts.chain import Chain, Step, TargetName
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
MAX_REASON_LENGTH = 2000


async def advance_all_due(transaction: Connection) -> None:
    while run := await transaction.fetchrow(SQL["take_due"]):
        await (_leave_queue if run["queued"] else _advance)(transaction, run)


async def progress_of(transaction: Connection, run: Record) -> Progress:
    return Progress.of(run, await transaction.fetch(SQL["children"], run["id"]))


async def running_run_of(transaction: Connection, target: str) -> int | None:
    run_id: int | None = await transaction.fetchval(SQL["running_run_of"], target)
    return run_id


async def skip(transaction: Connection, run_id: int, path: str, reason: str) -> None:
    await transaction.execute(SQL["skip"], run_id, path, reason)


async def _advance(transaction: Connection, run: Record) -> None:
    progress = await progress_of(transaction, run)
    try:
        Chain.to_act_on(run["plan"])
    except NotUnderstood as error:
        if not progress.is_busy:
            await lifecycle.finish(transaction, run["id"], Ending.failed(error.detail))
        return
    ready = [] if run["ending"] else list(progress.ready(progress.chain.steps))
    for path, step in ready:
        await _begin_step(transaction, run, path, step)
    if ready or progress.is_busy:
        return
    ending = _ending(run, progress)
    on_failure, path = progress.chain.on_failure, on_failure_path(run["attempt"])
    if ending.status == "failed" and on_failure and path not in progress.children:
        await _begin_step(transaction, run, path, Step(run=on_failure))
    else:
        await lifecycle.finish(transaction, run["id"], ending)


async def _leave_queue(transaction: Connection, run: Record) -> None:
    if run["ending"]:
        await lifecycle.finish(transaction, run["id"], Ending.as_requested(run))
    elif other := await running_run_of(transaction, run["target"]):
        await transaction.execute(
            SQL["stay_queued"], run["id"], f"Waiting for run {other} of this chain to end."
        )
    else:
        await transaction.execute(SQL["leave_queue"], run["id"])
        for step in (await progress_of(transaction, run)).setbacks():  # Only a resumed run has any.
            await lifecycle.reopen(transaction, step["id"], await lifecycle.person_of(transaction, run))


async def _begin_step(transaction: Connection, run: Record, path: str, step: Step) -> None:
    assert step.run is not None
    name, day = TargetName.of(step.run).name, run["processing_date"]
    if step.allow_empty and not await lifecycle.waiting_acceptances(transaction, name, day):
        await skip(transaction, run["id"], path, lifecycle.why_unbound(name, day, []))
        return
    params, person = run["params"] | step.params, await lifecycle.person_of(transaction, run)
    new_run = NewRun(step.run, "chain", person, params, day, run["id"], path, step.timeout_s)
    await lifecycle.begin(transaction, new_run)


def _ending(run: Record, progress: Progress) -> Ending:
    if run["ending"] != "cancelled" and progress.has_passed(progress.chain.steps):
        return SUCCEEDED
    if run["ending"]:
        return Ending.as_requested(run)
    setbacks = progress.setbacks()
    reason = " ".join(f"Step {one['path']} ({one['target']}): {one['reason']}" for one in setbacks)
    only_errors = all(one["failure"] == "errors" for one in setbacks)
    return Ending.failed(reason[:MAX_REASON_LENGTH], "errors" if only_errors else "other")
