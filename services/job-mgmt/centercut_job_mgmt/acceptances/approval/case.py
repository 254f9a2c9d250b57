"""An acceptance, with all that its approval depends on."""

from dataclasses import dataclass

from centercut_job_mgmt.intake.routes import SQL as ACCEPTANCES
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.approval import Approval
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import NotFound
from centercut_shared.lifecycle import approval
from centercut_shared.platform.database import Queryable, load_queries

SQL = load_queries(__file__)


@dataclass(frozen=True)
class Case:
    acceptance_id: int
    # Its path in the API and the audit log.
    target: str
    acceptance: Acceptance
    approval: Approval
    job: Job
    service: OnlineService

    def __str__(self) -> str:
        return f"Acceptance {self.acceptance.acceptance_no} of job {self.acceptance.job_id}"


async def read_case(db: Queryable, job_id: str, acceptance_no: int) -> Case:
    target = f"jobs/{job_id}/acceptances/{acceptance_no}"
    row = await db.fetchrow(SQL["read"], job_id, acceptance_no, target)
    if row is None:
        raise NotFound(f"Job {job_id} has no acceptance {acceptance_no}.")
    job, service = Job.from_stored(row["job"]), OnlineService.from_stored(row["service"])
    state = await approval.state_of(db, row["id"], job, service)
    decision = Approval.model_validate({**row, "state": state})
    return Case(row["id"], target, await read_acceptance(db, job_id, acceptance_no), decision, job, service)


async def read_acceptance(db: Queryable, job_id: str, acceptance_no: int) -> Acceptance:
    (row,) = await db.fetch(ACCEPTANCES["find"], job_id, acceptance_no - 1, 1, None)
    return Acceptance(**row)
