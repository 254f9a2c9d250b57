"""What several services must agree on about runs: their lock, what forbids a resume, and their remedies."""

from collections.abc import Collection

from asyncpg import Record

from centercut_shared.contracts.chain import TargetName
from centercut_shared.contracts.loss import NotReconciled
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.contracts.remedies import Action, Remedy
from centercut_shared.lifecycle.holds import what_happened
from centercut_shared.platform.database import Connection, Queryable, load_queries

SQL = load_queries(__file__)


async def lock_runs(transaction: Connection) -> None:
    """Keeps every other transaction from changing runs. Take it before any lock on a job or execution."""
    await transaction.execute(SQL["lock"])


async def standings(db: Queryable, run_ids: Collection[int]) -> list[Record]:
    """The facts about each run that `obstacle_to_resume` and `remedies` go by."""
    return await db.fetch(SQL["standings"], run_ids) if run_ids else []


def obstacle_to_resume(run: Record) -> Conflict | None:
    """Why a run cannot be resumed now, whatever the call says."""
    if run["parent_id"]:
        detail = f"Run {run['id']} is a step of run {run['parent_id']}; resume that one."
        return Conflict(ProblemCode.STEP_OF_A_RUN, detail)
    if run["status"] != "failed":
        detail = f"Only a failed run can be resumed; the status of run {run['id']} is {run['status']}."
        return Conflict(ProblemCode.WRONG_STATUS, detail)
    return already_running(run["target"], run["running_instead"]) if run["running_instead"] else None


def already_running(target: str, run_id: int) -> Conflict:
    detail = f"The {TargetName.of(target)} is already running, as run {run_id}."
    return Conflict(ProblemCode.ALREADY_RUNNING, detail, [{"run_id": run_id}])


def remedies(run: Record) -> list[Remedy]:
    """Offers a resume if it would be accepted, could get further, and repeats no work that may be done."""
    may_repeat_work = run["needs_reconciling"] or run["is_superseded"] or run["has_unclear_launch"]
    if obstacle_to_resume(run) or may_repeat_work or not run["can_get_further"]:
        return []
    text, path = f"Resume run {run['id']}, to repeat what did not succeed", f"/runs/{run['id']}/resume"
    return [Remedy(action=Action.RESUME_RUN, text=text, method="POST", path=path, run_id=run["id"])]


async def remedies_of(db: Queryable, run_ids: Collection[int]) -> dict[int, list[Remedy]]:
    return {run["id"]: remedies(run) for run in await standings(db, run_ids)}


async def why_to_reconcile(transaction: Connection, run_id: int | None) -> str | None:
    """Why a run needs a person's word: the database may have forgotten it. None is a run yet to begin."""
    if not await transaction.fetchval(SQL["needs_reconciling"], run_id):
        return None
    return (
        f"It may have run already: {await what_happened(transaction)}. Check that, and then set reconciled."
    )


async def require_reconciled(transaction: Connection, run_id: int | None, *, is_reconciled: bool) -> None:
    if not is_reconciled and (reason := await why_to_reconcile(transaction, run_id)):
        raise NotReconciled(reason)


async def note_reconciled(transaction: Connection, run_id: int) -> None:
    await transaction.execute(SQL["note_reconciled"], run_id)


async def is_reconciled(transaction: Connection, run_id: int) -> bool:
    """Whether a person has said so of this run, or of a chain around it."""
    return bool(await transaction.fetchval(SQL["is_reconciled"], run_id))
