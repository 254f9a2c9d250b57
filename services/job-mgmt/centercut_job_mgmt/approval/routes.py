"""/jobs/{id}/acceptances/{no}: what an approver is shown, approve and reject."""

from fastapi import APIRouter, Response

from centercut_job_mgmt.access.redaction import definition_for
from centercut_job_mgmt.approval import deciding
from centercut_job_mgmt.approval.deciding import Case, read_acceptance, read_case
from centercut_job_mgmt.definitions.exact_route import ExactRoute
from centercut_job_mgmt.intake.dry_run import first_requests
from centercut_job_mgmt.intake.routes import AcceptanceNo
from centercut_shared.contracts.approval import Approval, Approving, Rejecting, Review, SampleRecord
from centercut_shared.contracts.base import JobId
from centercut_shared.formats import exact_json
from centercut_shared.lifecycle.destination import destination_digest, destination_of
from centercut_shared.platform.access import Caller, Operator, Viewer
from centercut_shared.platform.audit import audit_reading
from centercut_shared.platform.conditions import AsSeen, previewable
from centercut_shared.platform.database import BULK_TIMEOUT_S, Database, load_queries
from centercut_shared.platform.departments import BY_PATH
from centercut_shared.platform.runtime import Db

# An amount that comes as a JSON number must keep its digits.
router = APIRouter(
    prefix="/jobs/{job_id}/acceptances/{acceptance_no}",
    tags=["approval"],
    dependencies=[BY_PATH],
    route_class=ExactRoute,
)


@router.get("/approval")
async def get_approval(caller: Viewer, db: Db, job_id: JobId, acceptance_no: AcceptanceNo) -> Approval:
    return (await read_case(db, job_id, acceptance_no)).approval_for(caller)


@router.get("/review", response_model=Review)
async def review_acceptance(caller: Operator, db: Db, job_id: JobId, acceptance_no: AcceptanceNo) -> Response:
    """Its totals, its first and largest records, the job's last files, and where it will be sent."""
    case = await read_case(db, job_id, acceptance_no)
    await audit_reading(db, caller.name, "review", case.target, {})
    found = await review(db, case, caller)
    document = found.model_dump(mode="json", exclude={"destination"}) | {"destination": found.destination}
    return Response(exact_json.dumps(document), media_type="application/json")


@previewable(router, "/approve")
async def approve(
    caller: Operator, db: Db, job_id: JobId, acceptance_no: AcceptanceNo, stated: Approving, seen: AsSeen
) -> Approval:
    """403 for whoever may have registered it, and 409 for totals that are not the file's."""
    async with db.transaction() as transaction:
        case = await deciding.lock_case(transaction, job_id, acceptance_no)
        await deciding.approve(transaction, case, caller, stated, seen)
        return (await read_case(transaction, job_id, acceptance_no)).approval


@previewable(router, "/reject")
async def reject(
    caller: Operator, db: Db, job_id: JobId, acceptance_no: AcceptanceNo, wanted: Rejecting, seen: AsSeen
) -> Approval:
    """Cancels the acceptance."""
    async with db.transaction() as transaction:
        case = await deciding.lock_case(transaction, job_id, acceptance_no)
        await deciding.reject(transaction, case, caller, wanted.note, seen)
        return (await read_case(transaction, job_id, acceptance_no)).approval


SQL = load_queries(__file__)
RECORDS_SHOWN = 10
FILES_COMPARED = 5


async def review(db: Database, case: Case, caller: Caller) -> Review:
    acceptance, job_id = case.acceptance, case.acceptance.job_id
    first = await _sample(db, "first", acceptance.execution_id)
    largest = [] if acceptance.amount is None else await _sample(db, "largest", acceptance.execution_id)
    earlier = await db.fetch(SQL["earlier"], job_id, acceptance.acceptance_no, FILES_COMPARED)
    if acceptance.unfinished:
        destination = definition_for(caller, destination_of(case.job, case.service))
        requests = await first_requests(
            db,
            caller,
            job_id,
            [one.record for one in first[:1]],
            acceptance.processing_date,
            acceptance.currency,
        )
    else:  # The present definitions say nothing of where it went.
        destination, requests = case.approval.approved.destination if case.approval.approved else {}, []
    return Review(
        acceptance=acceptance,
        approval=case.approval,
        refusal=await case.refusal_of(db, caller),
        first_records=first,
        largest_records=largest,
        earlier=[await read_acceptance(db, job_id, row["acceptance_no"]) for row in earlier],
        destination=destination,
        destination_digest=destination_digest(case.job, case.service),
        first_requests=requests,
    )


async def _sample(db: Database, query: str, execution_id: int) -> list[SampleRecord]:
    async with db.transaction() as transaction:
        rows = await transaction.fetch(SQL[query], execution_id, RECORDS_SHOWN, timeout=BULK_TIMEOUT_S)
    return [SampleRecord(**row) for row in rows]
