"""Whether an acceptance has the approval that it needs, and the decisions that give or refuse it."""

from contextlib import suppress

from asyncpg import Record

from centercut_shared.contracts.approval import ApprovalState, Approved
from centercut_shared.contracts.execution import RESUMABLE, Reason, ReasonCode, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Conflict, NotUnderstood, ProblemCode
from centercut_shared.lifecycle import control
from centercut_shared.lifecycle.destination import destination_digest
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import Connection, Queryable, load_queries

SQL = load_queries(__file__)

# The states that keep an acceptance from being sent, each with the end of a sentence about it.
OBSTACLES: dict[ApprovalState, str] = {
    "awaiting": "awaits approval by a second person",
    "void": "awaits a new approval, since its destination has changed",
    "rejected": "was rejected",
}


def state_from(decision: Record, job: Job, service: OnlineService) -> ApprovalState:
    """The state that an acceptance's row in `approvals` gives it under these definitions."""
    if not (job.approval or decision["has_row"]):
        return "not_needed"
    if decision["is_rejected"]:
        return "rejected"
    if decision["destination"] is None:
        return "awaiting"
    return "approved" if decision["destination"] == destination_digest(job, service) else "void"


async def state_of(db: Queryable, acceptance_id: int, job: Job, service: OnlineService) -> ApprovalState:
    decision = await db.fetchrow(SQL["decision"], acceptance_id)
    assert decision is not None
    return state_from(decision, job, service)


async def unapproved(db: Queryable) -> dict[int, ApprovalState]:
    """The acceptances whose start or resume waits for an approval, by id."""
    states: dict[int, ApprovalState] = {}
    for row in await db.fetch(SQL["waiting_rounds"]):
        with suppress(NotUnderstood):  # This release cannot start it in any case.
            job, service = Job.from_stored(row["job"]), OnlineService.from_stored(row["service"])
            states[row["acceptance_id"]] = state_from(row, job, service)
    return {acceptance_id: state for acceptance_id, state in states.items() if state in OBSTACLES}


async def approve(
    transaction: Connection,
    acceptance_id: int,
    actor: str,
    what: Approved,
    digest: str,
    last_change: int | None,
) -> None:
    """Approves the acceptance for one destination. The caller has locked its job, as a start does."""
    stored = what.model_dump(mode="json", exclude={"destination"}) | {"destination": what.destination}
    await transaction.execute(SQL["decide"], acceptance_id, actor, digest, stored, last_change, None)


async def reject(
    transaction: Connection, acceptance_id: int, actor: str, note: str, condition: Condition
) -> None:
    """Cancels an acceptance that waits, and notes who refused it. The caller has locked its job."""
    latest = await transaction.fetchrow(SQL["latest_round"], acceptance_id)
    assert latest is not None
    if latest["status"] not in (Status.REGISTERED, *RESUMABLE):
        detail = "This acceptance has no round that waits. If one is running, stop or cancel it."
        raise Conflict(ProblemCode.WRONG_STATUS, detail)
    reason = Reason(ReasonCode.REJECTED, f"rejected by {actor}")
    await control.cancel(transaction, latest["id"], actor, condition, reason)
    await transaction.execute(SQL["decide"], acceptance_id, actor, None, None, None, note)


async def keep_waiting(transaction: Connection, job_id: str) -> None:
    """Has the job's unfinished acceptances go on needing an approval, now that the job needs none.

    Otherwise whoever may change the job could release a file alone, by turning `approval` off for a moment.
    """
    await transaction.execute(SQL["keep_waiting"], job_id)
