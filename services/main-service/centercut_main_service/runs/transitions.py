"""How a run of any kind begins, is asked to end, and ends, and which triggers its success fires.

Every change happens inside `Coordinator.change`.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from asyncpg import Record

from centercut_shared.contracts.chain import Chain, Step, TargetName, walk
from centercut_shared.contracts.run import TriggerState, Upstream
from centercut_shared.platform.audit import ENGINE, audit
from centercut_shared.platform.database import Connection, Queryable, load_queries

SQL = load_queries(__file__)


@dataclass(frozen=True)
class NewRun:
    target: str
    origin: Literal["request", "chain", "trigger", "schedule"]
    started_by: str = ENGINE
    params: dict[str, str] = field(default_factory=dict)
    processing_date: date | None = None
    parent_id: int | None = None
    path: str | None = None
    timeout_s: float | None = None
    out_of_hours: bool = False


@dataclass(frozen=True)
class Ending:
    status: Literal["succeeded", "failed", "cancelled"]
    reason: str | None = None
    failure: Literal["errors", "empty", "other"] | None = None

    @classmethod
    def failed(cls, reason: str, failure: Literal["errors", "empty", "other"] = "other") -> "Ending":
        return cls("failed", reason, failure)

    @classmethod
    def as_requested(cls, run: Record) -> "Ending":
        reason = run["ending_reason"]
        return cls("cancelled", reason) if run["ending"] == "cancelled" else cls.failed(reason)


SUCCEEDED = Ending("succeeded")


async def read(transaction: Connection, run_id: int) -> Record | None:
    return await transaction.fetchrow(SQL["read"], run_id)


async def definition(transaction: Connection, target: str) -> object:
    return await transaction.fetchval(SQL["definition"], *TargetName.of(target))


async def begin(transaction: Connection, new_run: NewRun) -> int:
    """Begins a run. A chain is left due, a batch job for a launcher to claim, and a center-cut job bound."""
    run_id: int = await transaction.fetchval(
        SQL["insert"],
        *(new_run.target, new_run.origin, new_run.started_by, new_run.params, new_run.processing_date),
        *(new_run.parent_id, new_run.path, new_run.timeout_s, new_run.out_of_hours),
    )
    await _prepare(transaction, run_id)
    return run_id


async def reopen(transaction: Connection, run_id: int, actor: str) -> None:
    """Begins the next attempt of a run that did not succeed."""
    await transaction.execute(SQL["keep_attempt"], run_id, actor)
    await transaction.execute(SQL["reopen"], run_id)
    await _prepare(transaction, run_id)


async def person_of(transaction: Connection, run: Record) -> str:
    """Who began its present attempt."""
    return str(await transaction.fetchval(SQL["resumed_by"], run["id"], run["attempt"]) or run["started_by"])


async def _prepare(transaction: Connection, run_id: int) -> None:
    """Gives a new or resumed run what it lacks: a chain its plan, a center-cut job its acceptance."""
    run = await read(transaction, run_id)
    assert run is not None
    name = TargetName.of(run["target"])
    if run["parent_id"] and (
        lv2 := await transaction.fetchval(SQL["department_left"], run["parent_id"], *name)
    ):
        await finish(transaction, run_id, Ending.failed(f"There is no {name} in {lv2} any more."))
        return
    if name.kind == "batch" or run["plan"] or run["acceptance_id"]:
        return
    spec = await definition(transaction, run["target"])
    if spec is None:
        await finish(transaction, run_id, Ending.failed(f"There is no {name} any more."))
    elif name.kind == "chain":
        await transaction.execute(SQL["set_plan"], run_id, spec)
    elif (step := await step_of(transaction, run)) and step.source:
        # It stays unbound until `handing_over` has registered its input.
        source = TargetName.of(step.source)
        if lv2 := await transaction.fetchval(SQL["department_left"], run["parent_id"], *source):
            await finish(transaction, run_id, Ending.failed(f"There is no {source} in {lv2}."))
    else:
        await _bind(transaction, run_id, name.name, run["processing_date"], _number_in(step))


async def step_of(transaction: Connection, run: Record) -> Step | None:
    chain_run = run["parent_id"] and await read(transaction, run["parent_id"])
    return dict(walk(Chain.from_stored(chain_run["plan"]).steps)).get(run["path"]) if chain_run else None


def _number_in(step: Step | None) -> int | None:
    """The acceptance that the step names, if it names one."""
    return step.acceptances if step and isinstance(step.acceptances, int) else None


async def sources_of(transaction: Connection, chain_run_id: int, step: Step) -> list[Record]:
    """The acceptances whose results a step with `from` takes."""
    chain_run = await read(transaction, chain_run_id)
    assert chain_run is not None
    is_step = any(target == step.source for _, target in Chain.from_stored(chain_run["plan"]).members())
    return await transaction.fetch(
        SQL["sources"], chain_run_id, step.source, _number_in(step), is_step, step.run
    )


async def waiting_acceptances(transaction: Connection, job_id: str, day: date | None) -> list[Record]:
    return await transaction.fetch(SQL["waiting_acceptances"], job_id, day)


def why_unbound(job_id: str, day: date | None, found: list[Record]) -> str:
    if not found:
        return f"Job {job_id} has no waiting or running acceptance{f' for {day}' if day else ''}."
    listed = ", ".join(f"{one['acceptance_no']} ({one['processing_date']})" for one in found[:10])
    return f"Job {job_id} has several waiting or running acceptances: {listed}."


async def _bind(
    transaction: Connection, run_id: int, job_id: str, day: date | None, number: int | None
) -> None:
    found = [
        one
        for one in await waiting_acceptances(transaction, job_id, day)
        if number in (None, one["acceptance_no"])
    ]
    if len(found) == 1:
        await transaction.execute(SQL["bind"], run_id, found[0]["id"], found[0]["round_no"])
    else:
        ending = Ending.failed(why_unbound(job_id, day, found), "other" if found else "empty")
        await finish(transaction, run_id, ending)


async def finish(transaction: Connection, run_id: int, ending: Ending) -> None:
    target = await transaction.fetchval(SQL["finish"], run_id, ending.status, ending.failure, ending.reason)
    if target and ending.status == "succeeded":
        for downstream in await triggers_after(transaction, target):
            await _fire_if_ready(transaction, downstream)


async def _fire_if_ready(transaction: Connection, target: str) -> None:
    trigger = await trigger_state(transaction, target)
    if trigger and not trigger.waiting_for:
        run_id = await begin(transaction, NewRun(target, "trigger"))
        await transaction.execute(SQL["note_firing"], target, [one.run_id for one in trigger.after], run_id)
        after = {one.target: one.run_id for one in trigger.after}
        await audit(
            transaction, ENGINE, "trigger", f"runs/{run_id}", after={"target": target, "after": after}
        )


async def ask_to_end(
    transaction: Connection, run_id: int, how: Literal["cancelled", "timed_out"], reason: str, actor: str
) -> None:
    """Asks a run and every running step below it to end. Each ends once its script or execution has."""
    for run in await transaction.fetch(SQL["ask_to_end"], run_id, how, reason, actor):
        if run["kind"] == "batch" and not run["is_launched"]:
            await finish(transaction, run["id"], Ending.as_requested(run))


async def trigger_state(db: Queryable, target: str) -> TriggerState | None:
    """What the trigger of a target is still waiting for."""
    rows = await db.fetch(SQL["trigger_state"], target)
    if not rows:
        return None
    after = [Upstream(**row) for row in rows]
    waiting_for = [one.target for one in after if one.state != "ready"]
    return TriggerState(target=target, since=rows[0]["since"], waiting_for=waiting_for, after=after)


async def triggers_after(transaction: Connection, upstream: str) -> list[str]:
    return [row["target"] for row in await transaction.fetch(SQL["triggers_after"], upstream)]
