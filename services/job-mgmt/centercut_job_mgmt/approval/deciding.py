"""Approving and rejecting an acceptance, with all that its approval depends on."""

from dataclasses import dataclass

from centercut_job_mgmt.access.redaction import for_audit
from centercut_job_mgmt.approval.people import why_not_checker
from centercut_job_mgmt.definitions.kinds import Change
from centercut_job_mgmt.intake.routes import SQL as ACCEPTANCES
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.approval import Approval, Approving
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Conflict, Forbidden, NotFound, ProblemCode
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import approval, locks
from centercut_shared.lifecycle.destination import destination_digest
from centercut_shared.platform.access import Caller
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import Connection, Queryable, load_queries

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


async def lock_case(transaction: Connection, job_id: str, acceptance_no: int) -> Case:
    """Takes the locks of a start, so that a decision and a start never overlap."""
    await locks.lock_job(transaction, job_id)
    await locks.lock_acceptance(
        transaction, (await read_case(transaction, job_id, acceptance_no)).acceptance_id
    )
    return await read_case(transaction, job_id, acceptance_no)


async def approve(
    transaction: Connection, case: Case, caller: Caller, stated: Approving, seen: Condition
) -> None:
    if refusal := await why_not_checker(transaction, caller, case.approval.registered_by):
        raise Forbidden(refusal)
    _check_is_open(case)
    _check_totals(case, stated)
    digest = destination_digest(case.job, case.service)
    if stated.destination_digest not in (None, digest):
        raise Conflict(
            ProblemCode.DESTINATION_CHANGED,
            "The destination has changed since you looked. Review the file again.",
        )
    if seen.is_set:
        survey = Survey(transaction, facts=[digest])
        latest = (await survey.rounds(case.acceptance_id))[-1]
        await survey.add_all("send", latest, ["pending"], "once it is started")
        seen.hold_to(survey.preview())
    if case.approval.state == "approved":
        return
    await approval.approve(transaction, case.acceptance_id, caller.name, digest)
    _, address = for_audit(None, {"url": case.service.url})
    facts = case.acceptance.model_dump(mode="json", include={"records", "amount"})
    await audit(transaction, caller.name, "approve", case.target, after=facts | address)


async def reject(transaction: Connection, case: Case, caller: Caller, note: str, seen: Condition) -> None:
    _check_is_open(case)
    await approval.reject(transaction, case.acceptance_id, caller.name, seen)
    await audit(transaction, caller.name, "reject", case.target, after={"note": note})


def _check_is_open(case: Case) -> None:
    if case.approval.state == "not_needed":
        raise Conflict(ProblemCode.APPROVAL_NOT_NEEDED, f"{case} needs no approval.")
    if case.acceptance.cancelled_at or case.acceptance.purged_at:
        raise Conflict(
            ProblemCode.CANCELLED, f"{case} is {'cancelled' if case.acceptance.cancelled_at else 'purged'}."
        )


def _check_totals(case: Case, stated: Approving) -> None:
    """Refuses totals that are not the file's, without naming those, which the approver must bring."""
    faults = {}
    if stated.records != case.acceptance.records:
        faults["records"] = "is not the file's count"
        if skipped := case.acceptance.skipped:
            faults["records"] += f" without the {skipped:,} that skip_sent left out"
    if stated.amount != case.acceptance.amount:
        faults["amount"] = "is required" if stated.amount is None else "is not the file's sum"
        if case.acceptance.amount is None:
            faults["amount"] = "must be left out, since the file was registered with no amount_field"
    if faults:
        told = "; ".join(f"{field} {message}" for field, message in faults.items())
        errors = [{"field": field, "message": message} for field, message in faults.items()]
        raise Conflict(ProblemCode.TOTALS_DIFFER, f"{case} is not approved: {told}.", errors)


async def keep_files_waiting(transaction: Connection, change: Change) -> None:
    if change.before and change.after and change.before.get("approval") and not change.after["approval"]:
        await approval.keep_waiting(transaction, change.name)
