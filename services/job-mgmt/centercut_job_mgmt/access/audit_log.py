"""/audit: who did what, and when."""

from datetime import date, datetime, time
from functools import partial
from typing import Annotated, Literal

from asyncpg import Record
from fastapi import APIRouter, Query

from centercut_job_mgmt.access.redaction import audit_details_for
from centercut_shared.contracts.access import AuditEntry
from centercut_shared.contracts.base import JobId, Page
from centercut_shared.platform.access import Caller, Viewer
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.departments import Within
from centercut_shared.platform.parameters import Paging
from centercut_shared.platform.runtime import CurrentRuntime

SQL = load_queries(__file__)
_PAGE = SQL["page"].format(entries="audit_log")
_PAGE_OF_JOB = SQL["page"].format(entries=f"({SQL['of_job']})")
_PAGE_OF_EXECUTION = SQL["page"].format(entries=f"({SQL['of_execution']})")
router = APIRouter(prefix="/audit", tags=["access"])


@router.get("")
async def read_audit_log(
    caller: Viewer,
    reach: Within,
    runtime: CurrentRuntime,
    page: Paging,
    actor: Annotated[str | None, Query(description="`kim` also finds `kim (sso:3fa9c21b)`.")] = None,
    action: Annotated[list[str] | None, Query(description="May repeat.")] = None,
    target: Annotated[str | None, Query(description="That path, and every path below it.")] = None,
    job_id: Annotated[
        JobId | None, Query(description="With its files, executions, runs and service.")
    ] = None,
    execution_id: Annotated[
        int | None,
        Query(ge=0, lt=2**63, description="With its file, and the changes of its job and service."),
    ] = None,
    since: Annotated[date | None, Query(description="The first day, in CENTERCUT_TIME_ZONE.")] = None,
    until: Annotated[date | None, Query(description="The last day.")] = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> Page[AuditEntry]:
    zone = runtime.settings.time_zone
    span = (
        since and datetime.combine(since, time.min, zone),
        until and datetime.combine(until, time.max, zone),
    )
    actions = [each.lower() for each in action or () if each]
    filters = actor or None, actions or None, (target or "").strip("/") or None, *span
    arguments = *filters, page.after, page.rows_to_fetch, order == "newest", reach.targets, reach.lv2
    async with runtime.db.transaction() as transaction:
        if execution_id is not None:
            rows = await transaction.fetch(_PAGE_OF_EXECUTION, *arguments, execution_id)
        elif job_id:
            rows = await transaction.fetch(_PAGE_OF_JOB, *arguments, job_id)
        else:
            rows = await transaction.fetch(_PAGE, *arguments)
    return Page[AuditEntry].of(rows, page, partial(_show, caller), lambda row: row["id"])


def _show(caller: Caller, row: Record) -> AuditEntry:
    visible = partial(audit_details_for, caller, row["action"], row["target"])
    after = row["after"] | {"note": row["note"]} if row["note"] else row["after"]
    return AuditEntry(**dict(row) | {"before": visible(row["before"]), "after": visible(after)})
