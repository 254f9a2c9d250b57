"""/attention: the list, and acknowledging an item."""

from typing import Annotated

from asyncpg import Record
from fastapi import APIRouter, Depends, Query, Request

from centercut_aggregation.attention.concern import item_of
from centercut_aggregation.attention.review import Reviewer
from centercut_shared.contracts.attention import Acknowledgement, AttentionItem, AttentionKind, AttentionPage
from centercut_shared.contracts.base import MAX_INT, JobId, Page
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.lifecycle import remedies, runs
from centercut_shared.platform.access import Operator, Viewer
from centercut_shared.platform.audit import audit_with_note
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.departments import BY_PATH, Within
from centercut_shared.platform.parameters import Paging, RowId

SQL = load_queries(__file__)
router = APIRouter(prefix="/attention", tags=["attention"], dependencies=[BY_PATH])


async def _reviewer(request: Request) -> Reviewer:
    reviewer: Reviewer = request.app.state.reviewer
    return reviewer


CurrentReviewer = Annotated[Reviewer, Depends(_reviewer)]


@router.get("")
async def list_attention(
    _: Viewer,
    reach: Within,
    reviewer: CurrentReviewer,
    page: Paging,
    job_id: JobId | None = None,
    kind: AttentionKind | None = None,
    execution_id: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    acceptance_no: Annotated[int | None, Query(ge=1, le=MAX_INT)] = None,
    with_acknowledged: bool = False,
    per_kind: Annotated[
        int | None, Query(ge=1, le=MAX_INT, description="Lists only this many of each kind, the newest.")
    ] = None,
) -> AttentionPage:
    """What needs a person, the newest first."""
    await reviewer.review()
    filters = (job_id, kind, execution_id, with_acknowledged)
    async with reviewer.db.transaction() as transaction:
        rows = await transaction.fetch(
            SQL["list"],
            *filters,
            page.after,
            page.rows_to_fetch,
            reach.targets,
            reach.lv2,
            acceptance_no,
            per_kind,
        )
        concerned = {row["acceptance_id"] for row in rows if row["acceptance_id"]}
        found = await remedies.of_acceptances(transaction, concerned, reviewer.settings.time_zone)
        failed_runs = {row["run_id"] for row in rows if row["kind"] == AttentionKind.RUN_FAILED}
        of_runs = await runs.remedies_of(transaction, failed_runs)

    def item(row: Record) -> AttentionItem:
        return item_of(row, reviewer.settings).model_copy(
            update={"remedies": of_runs.get(row["run_id"]) or found.get(row["acceptance_id"], [])}
        )

    shown = Page[AttentionItem].of(rows, page, item, lambda row: row["id"])
    by_kind = rows[0]["by_kind"] if rows else {}
    return AttentionPage(items=shown.items, next=shown.next, total=sum(by_kind.values()), by_kind=by_kind)


@router.post("/{item_id}/acknowledge")
async def acknowledge(
    caller: Operator, reviewer: CurrentReviewer, item_id: RowId, body: Acknowledgement | None = None
) -> AttentionItem:
    """Takes it off the list, and changes nothing else. If the same happens again, that is a new item."""
    async with reviewer.db.transaction() as transaction:
        row = await transaction.fetchrow(SQL["lock"], item_id)
        if row is None:
            raise NotFound(f"Item {item_id} does not need a person, or no longer does.")
        if row["kind"] == AttentionKind.IN_DOUBT:
            raise Conflict(
                ProblemCode.HAS_DOUBTS, "Records in doubt cannot be acknowledged. Reconcile or resolve them."
            )
        item = item_of(row, reviewer.settings)
        if item.acknowledged_by is None:
            item.acknowledged_by = caller.name
            await transaction.execute(SQL["acknowledge"], item_id, caller.name)
            target = f"executions/{item.execution_id}" if item.execution_id and not item.run_id else item.page
            entry = caller.name, "acknowledge", target, {"kind": item.kind, "text": item.advice}
            await audit_with_note(transaction, *entry, body.note if body else None, row["acceptance_id"])
    return item
