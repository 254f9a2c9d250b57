"""Approving and rejecting an acceptance, with all that its approval depends on."""

from dataclasses import dataclass

from centercut_job_mgmt.access.people import People, people_behind, why_not_checker
from centercut_job_mgmt.access.redaction import for_audit
from centercut_job_mgmt.definitions.kinds import Change
from centercut_job_mgmt.intake.routes import SQL as ACCEPTANCES
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.approval import Approval, Approved, Approving
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.problems import Conflict, Forbidden, NotFound, ProblemCode
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import approval, locks
from centercut_shared.lifecycle.destination import destination_digest, destination_of
from centercut_shared.platform.access import Caller, Role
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
    # Everyone who stood behind its registration.
    makers: People
    # The id of the job's latest change of destination.
    last_change: int | None

    def __str__(self) -> str:
        return f"Acceptance {self.acceptance.acceptance_no} of job {self.acceptance.job_id}"

    def approval_for(self, caller: Caller) -> Approval:
        """A note may quote a record, which a viewer must not see."""
        return (
            self.approval if caller.role >= Role.OPERATOR else self.approval.model_copy(update={"note": None})
        )

    async def refusal_of(self, db: Queryable, checker: Caller) -> str | None:
        return await why_not_checker(
            db, checker, self.approval.registered_by, self.makers, self.approval.changes
        )


async def read_case(db: Queryable, job_id: str, acceptance_no: int) -> Case:
    target = f"jobs/{job_id}/acceptances/{acceptance_no}"
    row = await db.fetchrow(SQL["read"], job_id, acceptance_no, target)
    if row is None:
        raise NotFound(f"Job {job_id} has no acceptance {acceptance_no}.")
    job, service = Job.from_stored(row["job"]), OnlineService.from_stored(row["service"])
    state = await approval.state_of(db, row["id"], job, service)
    acceptance = await read_acceptance(db, job_id, acceptance_no)
    # Later changes of the definitions do not alter how a finished file went. A new round is judged afresh.
    if not acceptance.unfinished and state == "void":
        state = "approved"
    elif not acceptance.unfinished and state == "awaiting" and not acceptance.cancelled_at:
        state = "not_needed"
    changes = row["changes"] if acceptance.unfinished and state in approval.OBSTACLES else []
    decision = Approval.model_validate({**row, "state": state, "changes": changes})
    makers = row["people"] or (await people_behind(db, row["registered_by"]) if row["registered_by"] else {})
    return Case(row["id"], target, acceptance, decision, job, service, makers, row["last_change"])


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
    if refusal := await case.refusal_of(transaction, caller):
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
        seen.hold_to(await _preview(transaction, case, digest))
    if case.approval.state == "approved":
        return
    _, destination = for_audit(None, destination_of(case.job, case.service))
    what = Approved(records=case.acceptance.records, amount=case.acceptance.amount, destination=destination)
    await approval.approve(transaction, case.acceptance_id, caller.name, what, digest, case.last_change)
    facts = what.model_dump(mode="json", exclude={"destination"}) | {"url": destination["url"]}
    await audit(transaction, caller.name, "approve", case.target, after=facts)


async def _preview(transaction: Connection, case: Case, digest: str) -> Preview:
    """What the approval lets go, and whether anybody still has to start it."""
    if await transaction.fetchval(SQL["is_awaited"], case.acceptance_id):
        starter = "A run is waiting for this file"
    else:
        starter = "This job starts by itself" if case.job.auto_execution != "never" else ""
    survey = Survey(transaction, facts=[digest, starter])
    latest = (await survey.rounds(case.acceptance_id))[-1]
    await survey.add_all(
        "send", latest, ["pending"], "once it is approved" if starter else "once it is started"
    )
    if starter:
        survey.warnings.append(f"{starter}. Once you approve, its records are sent with no further question.")
    return survey.preview()


async def reject(transaction: Connection, case: Case, caller: Caller, note: str, seen: Condition) -> None:
    _check_is_open(case)
    await approval.reject(transaction, case.acceptance_id, caller.name, note, seen)
    await audit(transaction, caller.name, "reject", case.target)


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
