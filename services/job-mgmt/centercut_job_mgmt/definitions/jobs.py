"""/jobs: which online service, how parallel, and what happens on errors."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import ARRAY, Text, any_, literal

from centercut_job_mgmt.definitions.exact_route import ExactRoute, exact_response
from centercut_job_mgmt.definitions.kinds import (
    BATCH_JOBS,
    DTOS,
    JOBS,
    LAYOUTS,
    ONLINE_SERVICES,
    Change,
    Reference,
)
from centercut_job_mgmt.definitions.store import Store
from centercut_job_mgmt.definitions.tables import DefinitionRow
from centercut_shared.contracts.base import JobId, Page
from centercut_shared.contracts.job import NamedJob
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.platform.access import Admin, Viewer
from centercut_shared.platform.database import Connection
from centercut_shared.platform.parameters import Paging

router = APIRouter(prefix="/jobs", tags=["jobs"], route_class=ExactRoute)

_FIRST_UNFINISHED = "SELECT min(acceptance_no) FROM unfinished_of($1)"


def _show(row: DefinitionRow) -> NamedJob:
    return NamedJob.from_stored(JOBS.show(row))


async def _keep_order_of_unfinished_input(transaction: Connection, change: Change) -> None:
    """The job's row is locked by now, so a registration has either committed or will see the change."""
    if change.before is None or change.after is None:
        return
    for field in ("division", "sequence_key"):
        if change.before[field] == change.after[field]:
            continue
        if number := await transaction.fetchval(_FIRST_UNFINISHED, change.name):
            message = f"cannot change while acceptance {number} is unfinished; finish or cancel it first"
            raise Conflict(
                ProblemCode.UNFINISHED, f"{field}: {message}", [{"field": field, "message": message}]
            )


JOBS.checks.append(_keep_order_of_unfinished_input)


@router.get("", response_model=Page[NamedJob])
async def list_jobs(
    _: Viewer,
    store: Store,
    page: Paging,
    ids: Annotated[list[JobId], Query(alias="id", default_factory=list, max_length=1000)],
    lv2: str | None = None,
    lv3: str | None = None,
) -> Response:
    wanted = {"lv2": lv2, "lv3": lv3}
    filters = [JOBS.table.c.spec[level].as_string() == value for level, value in wanted.items() if value]
    if ids:
        filters.append(JOBS.key == any_(literal(ids, ARRAY(Text))))
    rows = await store.page(JOBS, page, *filters)
    return exact_response(Page[NamedJob].of(rows, page, _show, lambda row: row.position))


@router.get("/{job_id}", response_model=NamedJob)
async def get_job(_: Viewer, store: Store, job_id: JobId) -> Response:
    return exact_response(_show(await store.get(JOBS, job_id)))


@router.put("/{job_id}", response_model=NamedJob)
async def put_job(caller: Admin, store: Store, job_id: JobId, job: NamedJob) -> Response:
    """A running execution keeps the definition that it read at its start or resume."""
    references = {
        "online_service": Reference("online_service", ONLINE_SERVICES, job.online_service),
        "input_dto": Reference("input_dto", DTOS, job.input_dto),
        "layout": Reference("input.layout", LAYOUTS, (job.input and job.input.layout) or None),
        "subsequent_batch_job": Reference(
            "subsequent.batch_job", BATCH_JOBS, job.subsequent.batch_job if job.subsequent else None
        ),
    }
    status = await store.put(
        JOBS,
        job_id,
        JOBS.spec(job_id, job.to_document()),
        caller.name,
        references=list(references.values()),
        columns={column: reference.name for column, reference in references.items()},
    )
    return exact_response(job.model_copy(update={"id": job_id}), status)


@router.delete("/{job_id}", status_code=204)
async def delete_job(caller: Admin, store: Store, job_id: JobId) -> None:
    """A job that has acceptances stays, as their ledger does. Disable it instead."""
    await store.delete(JOBS, job_id, caller.name)
