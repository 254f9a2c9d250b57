"""The list of executions, one execution, and its records."""

from typing import Annotated, Literal

from fastapi import Query, Response

from centercut import Client
from centercut.documents import Document
from centercut.results import all_rounds
from centercut_shared.contracts.execution import Status
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.cells import cells_of
from centercut_web_admin.download import Download
from centercut_web_admin.drawing.plot import plot_of
from centercut_web_admin.guard import page_router
from centercut_web_admin.lookups import filled
from centercut_web_admin.session import SignedIn
from centercut_web_admin.subtotals import Subtotal, totals_over_rounds

router = page_router("/admin/executions")

PAGE_SIZE = 50


@router.get("")
def list_executions(
    session: SignedIn, job_id: str = "", status: str = "", processing_date: str = "", cursor: str = ""
) -> Response:
    filters = {"job_id": job_id, "status": status, "processing_date": processing_date}
    page = session.client.get(
        "/executions", order="newest", limit=PAGE_SIZE, cursor=cursor or None, **filled(filters)
    )
    names = {job["id"]: job["name"] for job in session.client.items("/jobs")}
    return session.page("executions.html", page=page, filters=filters, names=names, statuses=list(Status))


def heading_of(client: Client, execution_id: int) -> Document:
    """What every page of an execution has at its top."""
    execution = client.get(f"/executions/{execution_id}")
    which = {"job_id": execution["job_id"], "acceptance_no": execution["acceptance_no"]}
    groups = client.get(f"/results/{execution_id}/errors")["items"]
    has_failures_left = Subtotal.of_open(groups, "failed").records > 0
    return {
        "execution": execution,
        "job": client.get(f"/jobs/{execution['job_id']}"),
        "rounds": list(client.items("/executions", **which)),
        "groups": groups,
        "needs": client.get("/attention", execution_id=execution_id, with_acknowledged=True)["items"],
        "can_reregister": has_failures_left and execution["status"] == Status.PROCESSING_ERROR,
    }


@router.get("/{execution_id}")
def show_execution(session: SignedIn, execution_id: RowId) -> Response:
    client = session.client
    heading, result = heading_of(client, execution_id), client.get(f"/results/{execution_id}")
    throughput = client.get(f"/results/{execution_id}/throughput")
    totals = totals_over_rounds(client, result)
    # The calls saw a running round at different moments, and the page must not contradict itself.
    for one in (heading["execution"], *heading["rounds"]):
        if one["id"] == execution_id:
            one["counts"] = result["counts"]
    if totals["rounds"] == 1:
        totals |= {"counts": result["counts"], "amounts": result["amounts"]}
    return session.page(
        "execution.html", **heading, result=result, totals=totals, plot=plot_of(throughput["points"])
    )


@router.get("/{execution_id}/records")
def show_records(
    session: SignedIn, execution_id: RowId, state: Literal["failed", "in_doubt", "held"], after: int = 0
) -> Response:
    """Only the states that an index finds, so that the page does not slow with the size of the round."""
    heading = heading_of(session.client, execution_id)
    lines = list(session.client.records(execution_id, state=state, after=after, limit=PAGE_SIZE + 1))
    rows = [
        (line.model_dump(mode="json", exclude={"record"}), cells_of(line.record))
        for line in lines[:PAGE_SIZE]
    ]
    following = lines[PAGE_SIZE - 1].seq if len(lines) > PAGE_SIZE else None
    return session.page("records.html", **heading, state=state, rows=rows, after=after, following=following)


@router.get("/{execution_id}/download")
def download(
    session: SignedIn,
    execution_id: RowId,
    state: Annotated[list[str], Query(default_factory=list)],
    format: str = "csv",
    scope: Literal["round", "acceptance"] = "round",
) -> Response:
    which = all_rounds(session.client.execution(execution_id)) if scope == "acceptance" else execution_id
    return Download(session.client.export(which, state=state, format=format))
