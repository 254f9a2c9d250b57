"""Gives a chain's step with `from` its input. job-mgmt registers it, and the step's run is then bound to it.

job-mgmt hands each record over once, so the call may be repeated after any crash, and by any replica.
"""

import httpx
from asyncpg import Record

from centercut_main_service.runs import transitions
from centercut_main_service.runs.coordinator import Coordinator
from centercut_main_service.runs.transitions import Ending
from centercut_shared.contracts.chain import TargetName
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
_RETRY_S = 2


async def hand_over_to_steps(coordinator: Coordinator, client: httpx.AsyncClient) -> None:
    for run in await coordinator.db.fetch(SQL["unbound"], None):
        async with coordinator.db.transaction() as transaction:
            step = await transitions.step_of(transaction, run)
            assert step is not None
            sources = await transitions.sources_of(transaction, run["parent_id"], step)
        source = f"{sources[0]['job_id']}/{sources[0]['acceptance_no']}" if len(sources) == 1 else None
        try:
            refusal = await _register(client, run, source) if source and not run["ending"] else None
        except httpx.HTTPError:
            await coordinator.db.execute(SQL["try_later"], run["id"], _RETRY_S)
            continue
        async with coordinator.change() as transaction:
            now = await transaction.fetchrow(SQL["unbound"], run["id"])
            if now and now["attempt"] == run["attempt"]:
                await _bind(transaction, now, sources, refusal)


async def _register(client: httpx.AsyncClient, run: Record, source: str) -> str | None:
    """Returns why it was refused. The refusal's own words may quote records, which a viewer must not see."""
    job_id = TargetName.of(run["target"]).name
    answer = await client.post(f"/jobs/{job_id}/acceptances", params={"from": source, "run_id": run["id"]})
    if answer.is_success:
        return None
    if answer.status_code not in (404, 409, 413, 422) or "json" not in answer.headers.get("content-type", ""):
        answer.raise_for_status()
    if (code := answer.json().get("code")) == ProblemCode.NOTHING_TO_HAND_OVER:
        return None
    trial = f"centercut register {job_id} --from {source} --dry-run"
    return f"Job {job_id} did not take the results of {source} ({code}). `{trial}` shows why."


async def _bind(transaction: Connection, run: Record, sources: list[Record], refusal: str | None) -> None:
    job_id, ids = TargetName.of(run["target"]).name, [source["id"] for source in sources]
    found = await transaction.fetch(SQL["handed"], job_id, ids)
    waiting = [each for each in found if each["is_open"]] or found[-1:]
    if run["ending"]:
        await transitions.finish(transaction, run["id"], Ending.as_requested(run))
    elif refusal:
        await transitions.finish(transaction, run["id"], Ending.failed(refusal))
    elif len(sources) > 1:
        await transitions.finish(
            transaction, run["id"], Ending.failed("It has several acceptances as input.")
        )
    elif len(waiting) == 1:
        await transaction.execute(SQL["bind"], run["id"], waiting[0]["id"], waiting[0]["round_no"])
    elif waiting:
        await transitions.finish(
            transaction, run["id"], Ending.failed(transitions.why_unbound(job_id, None, waiting))
        )
    else:
        ending = Ending.failed(f"There are no results to hand to job {job_id}.", "empty")
        await transitions.finish(transaction, run["id"], ending)
