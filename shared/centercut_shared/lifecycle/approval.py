"""Whether an acceptance has the approval that it needs."""

from contextlib import suppress

from asyncpg import Record

from centercut_shared.contracts.approval import ApprovalState, destination_digest
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Conflict, NotUnderstood, ProblemCode
from centercut_shared.platform.database import Queryable, load_queries

SQL = load_queries(__file__)

OBSTACLES: dict[ApprovalState, str] = {
    "awaiting": "awaits approval by a second person",
    "void": "awaits a new approval, since its destination has changed",
    "rejected": "was rejected",
}


async def state_of(db: Queryable, acceptance_id: int, job: Job, service: OnlineService) -> ApprovalState:
    decision = await db.fetchrow(SQL["decision"], acceptance_id)
    assert decision is not None
    return _state(decision, job, service)


async def require(db: Queryable, execution: Record, job: Job, service: OnlineService) -> None:
    """Takes the very definitions that will be sent under, so that no change can slip in after the check."""
    if obstacle := OBSTACLES.get(await state_of(db, execution["acceptance_id"], job, service)):
        raise Conflict(
            ProblemCode.AWAITING_APPROVAL,
            f"Acceptance {execution['acceptance_no']} of job {execution['job_id']} {obstacle}.",
        )


async def held_back(db: Queryable) -> dict[int, ApprovalState]:
    """The acceptances whose start or resume waits for an approval, by id."""
    states: dict[int, ApprovalState] = {}
    for row in await db.fetch(SQL["waiting_rounds"]):
        with suppress(NotUnderstood):  # This release cannot start it in any case.
            job, service = Job.from_stored(row["job"]), OnlineService.from_stored(row["service"])
            states[row["acceptance_id"]] = _state(row, job, service)
    return {acceptance_id: state for acceptance_id, state in states.items() if state in OBSTACLES}


def _state(decision: Record, job: Job, service: OnlineService) -> ApprovalState:
    if not (job.approval or decision["has_row"]):
        return "not_needed"
    if decision["is_rejected"]:
        return "rejected"
    if decision["destination"] is None:
        return "awaiting"
    return "approved" if decision["destination"] == destination_digest(job, service) else "void"
