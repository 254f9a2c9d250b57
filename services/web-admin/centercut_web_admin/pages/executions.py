"""The list of executions, one execution, and its records."""

from typing import Annotated, Literal

from fastapi import Query, Response

from centercut import Client
from centercut.documents import Document
from centercut.results import all_rounds
from centercut_shared.contracts.execution import ACTIVE, Status
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.guard import page_router
from centercut_web_admin.plot import plot_of
from centercut_web_admin.rendering import filled
from centercut_web_admin.session import SignedIn
from centercut_web_admin.transfers import Download

router = page_router("/admin/executions")

PAGE_SIZE = 50


@router.get("")
def list_executions(
    session: SignedIn, job_id: str = "", status: str = "", processing_date: str = "", cursor: str = ""
) -> Response:
    filters = {"job_id": job_id, "status": status, "processing_date": processing_date}
    page = session.client.executions(
        order="newest", limit=PAGE_SIZE, cursor=cursor or None, **filled(filters)
    ).page()
    names = {job.id: job.name for job in session.client.jobs()}
    return session.page("executions.html", page=page, filters=filters, names=names, statuses=list(Status))


def _heading(client: Client, execution_id: int) -> Document:
    """What every page of an execution has at its top."""
    execution, groups = client.execution(execution_id), client.error_groups(execution_id)
    has_failures_left = any(one.state == "failed" and not (one.moved or one.corrected) for one in groups)
    return {
        "execution": execution,
        "job": client.job(execution.job_id),
        "rounds": list(client.executions(job_id=execution.job_id, acceptance_no=execution.acceptance_no)),
        "groups": groups,
        "approval": client.approval(execution.job_id, execution.acceptance_no),
        "needs": list(client.attention(execution_id=execution_id, with_acknowledged=True)),
        "can_reregister": has_failures_left and execution.status == Status.PROCESSING_ERROR,
    }


@router.get("/{execution_id}")
def show_execution(session: SignedIn, execution_id: RowId) -> Response:
    client = session.client
    heading, result = _heading(client, execution_id), client.result(execution_id)
    plot, totals = (
        plot_of(client.throughput(execution_id)),
        client.totals(result.job_id, result.acceptance_no),
    )
    # The calls saw a running round at different moments, and the page must not contradict itself.
    for one in (heading["execution"], *heading["rounds"]):
        if one.id == execution_id:
            one.counts = result.counts
    if totals.rounds == 1 and result.status in ACTIVE and not totals.corrected:
        totals = totals.model_copy(update={"counts": result.counts, "amounts": result.amounts})
    return session.page("execution.html", **heading, result=result, totals=totals, plot=plot)


@router.get("/{execution_id}/records")
def show_records(
    session: SignedIn, execution_id: RowId, state: Literal["failed", "in_doubt", "held"], after: int = 0
) -> Response:
    """A round's records in one state. An index finds these states, so a large round is no slower."""
    heading = _heading(session.client, execution_id)
    lines = list(session.client.records(execution_id, state=state, after=after, limit=PAGE_SIZE + 1))
    following = lines[PAGE_SIZE - 1].seq if len(lines) > PAGE_SIZE else None
    return session.page(
        "records.html", **heading, state=state, lines=lines[:PAGE_SIZE], after=after, following=following
    )


@router.get("/{execution_id}/download")
def download(
    session: SignedIn,
    execution_id: RowId,
    state: Annotated[list[str], Query(default_factory=list)],
    format: str = "csv",
    scope: Literal["round", "acceptance"] = "round",
) -> Response:
    which = all_rounds(session.client.execution(execution_id)) if scope == "acceptance" else execution_id
    if (state, format) == (["failed"], "csv"):
        # This is the download for correcting, and a correction cannot start while held records stay behind.
        state = ["failed", "held"]
    return Download(session.client.export(which, state=state, format=format))
