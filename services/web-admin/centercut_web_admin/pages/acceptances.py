"""A file's pages: approving it, its records over all rounds, and reconciling it."""

from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response
from fastapi.responses import JSONResponse

from centercut import Client
from centercut.documents import parse_exactly
from centercut_shared.contracts.approval import SampleRecord, change_in_percent
from centercut_shared.contracts.base import MAX_INT, JobId
from centercut_shared.contracts.reconciliation import SAYINGS, JobStatement
from centercut_shared.contracts.results import PresentState
from centercut_shared.formats.input_files import typed_amount, typed_count
from centercut_shared.platform.access import Role
from centercut_web_admin.definitions.editors import names_of
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import cells, link, records, render
from centercut_web_admin.session import Posted, SignedIn, done
from centercut_web_admin.transfers import ANY_SIZE, Download, posted_file

router = page_router()

ACCEPTANCE = "/jobs/{job_id}/acceptances/{acceptance_no}"
PAGE_SIZE = 50
_MOST_URGENT_FIRST = (
    "in_doubt",
    "failed",
    "returned",
    "held",
    "pending",
    "accepted",
    "succeeded",
    "skipped",
    "cancelled",
)
AcceptanceNo = Annotated[int, Path(ge=1, le=MAX_INT)]
FINDINGS_LISTED = 500


@router.get(ACCEPTANCE + "/review")
def review_page(session: SignedIn, job_id: JobId, acceptance_no: int) -> Response:
    review = session.client.review(job_id, acceptance_no)
    return session.page(
        "review.html",
        review=review,
        job=session.client.job(job_id),
        largest=_rows(review.largest_records),
        first=_rows(review.first_records),
        change=change_in_percent,
    )


def _rows(records: list[SampleRecord]) -> list[tuple[int, dict[str, str]]]:
    return [(one.seq, cells(parse_exactly(one.record.encode()))) for one in records]


def _stated(records: str = "", amount: str = "", destination_digest: str = "") -> dict[str, Any]:
    """An approver's totals, as they were typed into the review. The API checks them."""
    totals = {"records": typed_count(records.strip()) or None, "amount": typed_amount(amount) or None}
    return totals | {"destination_digest": destination_digest}


Stated = Annotated[dict[str, Any], Depends(_stated)]


@router.get(ACCEPTANCE + "/approve")
def ask_to_approve(session: SignedIn, job_id: JobId, acceptance_no: int, stated: Stated) -> Response:
    preview = session.client.preview(Client.approve, job_id, acceptance_no, **stated)
    return session.dialog("approve.html", job_id=job_id, acceptance_no=acceptance_no, preview=preview)


@router.post(ACCEPTANCE + "/approve")
def approve(session: SignedIn, job_id: JobId, acceptance_no: int, stated: Stated, form: Posted) -> Response:
    session.as_seen(form).approve(job_id, acceptance_no, **stated)
    return done("Approved.", link("jobs", job_id, "acceptances", acceptance_no, "review"))


@router.get(ACCEPTANCE + "/reject")
def ask_to_reject(session: SignedIn, job_id: JobId, acceptance_no: int) -> Response:
    preview = session.client.preview(Client.reject, job_id, acceptance_no, "A dry run.")
    return session.dialog("reject.html", job_id=job_id, acceptance_no=acceptance_no, preview=preview)


@router.post(ACCEPTANCE + "/reject")
def reject(session: SignedIn, job_id: JobId, acceptance_no: int, form: Posted) -> Response:
    session.as_seen(form).reject(job_id, acceptance_no, form.text("note").strip())
    return done("Rejected.", link("jobs", job_id, "acceptances", acceptance_no, "review"))


@router.get(ACCEPTANCE)
def show_acceptance(
    session: SignedIn,
    job_id: JobId,
    acceptance_no: AcceptanceNo,
    state: PresentState | None = None,
    after: int = 0,
) -> Response:
    client, which = session.client, (job_id, acceptance_no)
    totals = client.totals(*which)
    counts = dict(totals.counts)
    urgent = next(one for one in _MOST_URGENT_FIRST if counts[one])
    chosen = state or ("pending" if totals.status == "registered" else urgent)
    lines = []
    if session.can_operate and counts[chosen] and not totals.purged:
        lines = list(client.records(which, state=chosen, after=after, limit=PAGE_SIZE + 1))
    return session.page(
        "acceptance.html",
        job=client.job(job_id),
        totals=totals,
        file=(file := client.acceptance(*which)),
        columns=file.columns,
        rounds=list(client.executions(job_id=job_id, acceptance_no=acceptance_no)),
        state=chosen,
        lines=lines[:PAGE_SIZE],
        after=after,
        following=lines[PAGE_SIZE - 1].seq if len(lines) > PAGE_SIZE else None,
    )


@router.get(ACCEPTANCE + "/reconcile")
def reconcile_page(session: SignedIn, job_id: JobId, acceptance_no: AcceptanceNo) -> Response:
    session.require(Role.OPERATOR)
    job, acceptance = session.client.job(job_id), session.client.acceptance(job_id, acceptance_no)
    return session.page(
        "reconcile.html", job=job, acceptance=acceptance, layouts=names_of(session.client, "layouts")
    )


@router.post(ACCEPTANCE + "/reconcile", max_body_size=ANY_SIZE)
def reconcile(
    session: SignedIn, request: Request, job_id: JobId, acceptance_no: AcceptanceNo, dry_run: bool = False
) -> Response:
    """Shows the findings or, held to those, settles the doubts. The body is the statement."""
    session.require(Role.OPERATOR)
    file, options = posted_file(request, ["since", "until", "seen", *JobStatement.model_fields, "last_line"])
    for name in options.keys() & {"match", *SAYINGS}:
        options[name] = [part.strip() for part in options[name].split(",") if part.strip()]
    client = session.client if dry_run else session.client.as_seen(options.pop("seen", ""))
    options |= {"apply": True, "dry_run": dry_run, "keep": True, "limit": FINDINGS_LISTED}
    found = client.reconcile(job_id, acceptance_no, file, **options)
    if dry_run:
        download = link("jobs", job_id, "acceptances", acceptance_no, "findings")
        return JSONResponse({"preview": render(request, "findings.html", found=found, download=download)})
    verdict = "The books agree." if found.agrees else "Other differences remain."
    latest = session.client.totals(job_id, acceptance_no).execution_id
    return done(f"Settled {records(found.settled)}. {verdict}", link("executions", latest))


@router.get(ACCEPTANCE + "/findings")
def download_findings(session: SignedIn, job_id: JobId, acceptance_no: AcceptanceNo) -> Response:
    return Download(session.client.export_findings(job_id, acceptance_no))
