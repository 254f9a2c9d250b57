"""The list of executions, the engine's figures of one, and downloads."""

from typing import Annotated, Literal

from fastapi import Query, Response

from centercut.results import all_rounds
from centercut_shared.contracts.execution import Status
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.files.standing import Standing, awaiting_approval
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
    return session.page(
        "executions.html",
        page=page,
        filters=filters,
        names=names,
        statuses=list(Status),
        unapproved=awaiting_approval(session.client, **filled({"job_id": job_id})),
    )


@router.get("/{execution_id}")
def show_execution(session: SignedIn, execution_id: RowId) -> Response:
    client, result = session.client, session.client.result(execution_id)
    now = Standing.read(client, result.job_id, result.acceptance_no)
    execution = next(one for one in now.rounds if one.id == execution_id)
    # The calls saw a running round at different moments, and the page must not contradict itself.
    execution.counts = result.counts
    return session.page(
        "execution.html",
        now=now,
        execution=execution,
        result=result,
        groups=client.error_groups(execution_id),
        plot=plot_of(client.throughput(execution_id)),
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
