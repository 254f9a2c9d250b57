"""/jobs/{id}/acceptances: register a file, list what was registered, purge it."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response

from centercut_job_mgmt.intake.dry_run import dry_run
from centercut_job_mgmt.intake.handover import refuse_file_for_undo, register_results
from centercut_job_mgmt.intake.purge import purge
from centercut_job_mgmt.intake.registration import Registration, check_control_totals, next_execution_id
from centercut_job_mgmt.intake.upload import (
    FORMATS,
    parse,
    read_rules,
    reading_of,
    receive,
    spool_files,
    unless_draining,
)
from centercut_job_mgmt.parsing.messages import ParseRequest
from centercut_shared.contracts.acceptance import Acceptance, DryRun
from centercut_shared.contracts.base import MAX_INT, JobId, Page
from centercut_shared.contracts.handover import RegisterOptions
from centercut_shared.contracts.problems import Invalid, NotFound
from centercut_shared.platform.access import Admin, Operator, Viewer
from centercut_shared.platform.conditions import IfMatch
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.departments import BY_PATH, Within
from centercut_shared.platform.idempotency import Retry
from centercut_shared.platform.parameters import Paging
from centercut_shared.platform.runtime import CurrentRuntime, Db

SQL = load_queries(__file__)
router = APIRouter(prefix="/jobs/{job_id}/acceptances", tags=["acceptances"], dependencies=[BY_PATH])

AcceptanceNo = Annotated[int, Path(ge=0, le=MAX_INT)]

_FILE = {"schema": {"type": "string", "format": "binary"}}
FILE_AS_BODY: dict[str, Any] = {"requestBody": {"required": True, "content": dict.fromkeys(FORMATS, _FILE)}}


@router.post(
    "",
    status_code=201,
    response_model=Acceptance,
    responses={200: {"model": DryRun, "description": "A dry run"}},
    openapi_extra={"requestBody": FILE_AS_BODY["requestBody"] | {"required": False}},
    max_body_size=2**63,  # Lifts the limit for documents; `receive` applies the configured one.
)
async def register(
    caller: Operator,
    runtime: CurrentRuntime,
    job_id: JobId,
    asked: Annotated[RegisterOptions, Query()],
    retry: Retry,
    request: Request,
    reach: Within,
    if_match: IfMatch = None,
) -> Acceptance | Response:
    """The body is the file. Either all of its records are registered, or none.

    With `from`, there is no body: the records are the results of another job's acceptance.
    """
    if asked.source:
        return await register_results(runtime, caller, reach, job_id, asked, retry, if_match)
    await refuse_file_for_undo(runtime.db, job_id)
    options = asked.of_upload
    db, max_bytes = runtime.db, runtime.settings.max_upload_bytes
    rules = await read_rules(db, job_id)
    reading = await reading_of(db, request, options, job_id)
    if options.expect_amount is not None and rules.amount_field is None:
        raise Invalid.field("expect_amount", "needs a job with an amount_field")
    if options.match_fields and rules.id_fields:
        raise Invalid.field(
            "match", "is for a job with no id_field; this job's id says which record a row is"
        )
    for other in options.other_jobs:
        if not (reach.has(f"job:{other}") and await db.fetchval(SQL["job_exists"], other)):
            raise Invalid.field("compare_with", f"there is no job {other}")
    async with spool_files() as (upload, rows):
        async with unless_draining(runtime.draining):
            sha256 = await receive(request, upload, max_bytes)
            execution_id = 0 if options.dry_run else await next_execution_id(db)
            summary = await parse(ParseRequest(reading, rules, execution_id, max_bytes), upload, rows)
        check_control_totals(options, summary)
        day = options.processing_date or runtime.settings.today()
        file = Registration(job_id, options, day, rules, execution_id, summary, rows, if_match, sha256)
        return await (dry_run(db, caller, file) if options.dry_run else file.store(db, retry, caller.name))


@router.get("")
async def list_acceptances(
    _: Viewer, db: Db, job_id: JobId, page: Paging, processing_date: date | None = None
) -> Page[Acceptance]:
    async with db.transaction() as transaction:  # Planned with its arguments, and never compiled.
        rows = await transaction.fetch(SQL["find"], job_id, page.after, page.rows_to_fetch, processing_date)
    if not rows and not await db.fetchval(SQL["job_exists"], job_id):
        raise NotFound(f"There is no job {job_id}.")
    return Page[Acceptance].of(rows, page, lambda row: Acceptance(**row), lambda row: row["acceptance_no"])


@router.get("/{acceptance_no}")
async def get_acceptance(_: Viewer, db: Db, job_id: JobId, acceptance_no: AcceptanceNo) -> Acceptance:
    row = await db.fetchrow(SQL["find"], job_id, acceptance_no - 1, 1, None)
    if row is None or row["acceptance_no"] != acceptance_no:
        raise NotFound(f"Job {job_id} has no acceptance {acceptance_no}.")
    return Acceptance(**row)


@router.delete("/{acceptance_no}/records", status_code=204)
async def purge_records(caller: Admin, db: Db, job_id: JobId, acceptance_no: AcceptanceNo) -> None:
    """Deletes a finished acceptance's records and replies, in all its rounds. Its totals stay."""
    await purge(db, job_id, acceptance_no, caller.name)
