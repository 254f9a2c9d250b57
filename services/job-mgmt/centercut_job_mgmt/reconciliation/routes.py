"""/jobs/{id}/acceptances/{no}/reconcile."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from centercut_job_mgmt.intake.routes import FILE_AS_BODY, AcceptanceNo
from centercut_job_mgmt.intake.upload import parse, reading_of, receive, spool_files, unless_draining
from centercut_job_mgmt.parsing.messages import ParseRequest
from centercut_job_mgmt.reconciliation import reconciling
from centercut_job_mgmt.reconciliation.matches import matches_of, statement_rules
from centercut_shared.contracts.base import JobId
from centercut_shared.contracts.reconciliation import ReconcileOptions, Reconciliation
from centercut_shared.platform.access import Operator
from centercut_shared.platform.conditions import IfMatch
from centercut_shared.platform.runtime import CurrentRuntime

router = APIRouter(prefix="/jobs/{job_id}/acceptances/{acceptance_no}", tags=["acceptances"])


@router.post(
    "/reconcile",
    openapi_extra=FILE_AS_BODY,
    max_body_size=2**63,  # Lifts the limit for documents; `receive` applies the configured one.
)
async def reconcile(
    caller: Operator,
    runtime: CurrentRuntime,
    job_id: JobId,
    acceptance_no: AcceptanceNo,
    options: Annotated[ReconcileOptions, Query()],
    request: Request,
    response: Response,
    if_match: IfMatch = None,
) -> Reconciliation:
    """The body is the online service's own statement. Only `apply` changes anything."""
    db, max_bytes = runtime.db, runtime.settings.max_upload_bytes
    acceptance = await reconciling.read_acceptance(db, job_id, acceptance_no)
    matches = matches_of(options, acceptance)
    rules, reading = (
        statement_rules(matches, options.amount, acceptance),
        await reading_of(db, request, options),
    )
    async with spool_files() as (upload, rows):
        async with unless_draining(runtime.draining):
            await receive(request, upload, max_bytes)
            summary = await parse(ParseRequest(reading, rules, 0, max_bytes), upload, rows)
        statement = reconciling.Statement(options, matches, summary, rows, runtime.settings.time_zone)
        found = await reconciling.reconcile(db, acceptance, statement, caller.name, if_match)
    if found.preview:
        response.headers["ETag"] = found.preview.etag
    return found
