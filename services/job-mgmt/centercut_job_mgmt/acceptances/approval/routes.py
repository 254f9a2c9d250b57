"""/jobs/{id}/acceptances/{no}: review, approve and reject."""

from fastapi import APIRouter, Response

from centercut_job_mgmt.acceptances.approval import deciding
from centercut_job_mgmt.acceptances.approval.case import read_case
from centercut_job_mgmt.acceptances.approval.review import review
from centercut_job_mgmt.definitions.exact_route import ExactRoute
from centercut_job_mgmt.intake.routes import AcceptanceNo
from centercut_shared.contracts.approval import Approval, Approving, Rejecting, Review
from centercut_shared.contracts.base import JobId
from centercut_shared.formats import exact_json
from centercut_shared.platform.access import Operator, Viewer
from centercut_shared.platform.conditions import AsSeen, previewable
from centercut_shared.platform.runtime import Db

# An amount that comes as a JSON number must keep its digits.
router = APIRouter(
    prefix="/jobs/{job_id}/acceptances/{acceptance_no}", tags=["approval"], route_class=ExactRoute
)


@router.get("/approval")
async def get_approval(_: Viewer, db: Db, job_id: JobId, acceptance_no: AcceptanceNo) -> Approval:
    return (await read_case(db, job_id, acceptance_no)).approval


@router.get("/review", response_model=Review)
async def review_acceptance(caller: Operator, db: Db, job_id: JobId, acceptance_no: AcceptanceNo) -> Response:
    """Its totals, its first and largest records, the job's last files, and where it will be sent."""
    found = await review(db, await read_case(db, job_id, acceptance_no), caller)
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
