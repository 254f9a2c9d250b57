"""Approving a file, and reconciling it with the service's statement."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from centercut import Client
from centercut.documents import parse_exactly
from centercut_shared.contracts.approval import SampleRecord, change_in_percent
from centercut_shared.contracts.base import MAX_INT, JobId
from centercut_shared.contracts.reconciliation import SAYINGS, JobStatement
from centercut_shared.formats.input_files import typed_amount, typed_count
from centercut_shared.platform.access import Role
from centercut_web_admin.definitions.editors import names_of
from centercut_web_admin.files.story import last_comparison
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import cells, file_link, link, records, render
from centercut_web_admin.session import Posted, SignedIn, done
from centercut_web_admin.transfers import ANY_SIZE, Download, posted_file

router = page_router()

ACCEPTANCE = "/jobs/{job_id}/acceptances/{acceptance_no}"
AcceptanceNo = Annotated[int, Path(ge=1, le=MAX_INT)]
FINDINGS_LISTED = 500


@router.get(ACCEPTANCE + "/review")
def review_page(session: SignedIn, job_id: JobId, acceptance_no: int) -> Response:
    if not session.can_operate:  # A review shows records. The file's page tells a viewer what it waits for.
        return RedirectResponse(link("jobs", job_id, "acceptances", acceptance_no), HTTPStatus.SEE_OTHER)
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
    return done("Approved.", link("jobs", job_id, "acceptances", acceptance_no))


@router.get(ACCEPTANCE + "/reject")
def ask_to_reject(session: SignedIn, job_id: JobId, acceptance_no: int) -> Response:
    preview = session.client.preview(Client.reject, job_id, acceptance_no, "A dry run.")
    return session.dialog("reject.html", job_id=job_id, acceptance_no=acceptance_no, preview=preview)


@router.post(ACCEPTANCE + "/reject")
def reject(session: SignedIn, job_id: JobId, acceptance_no: int, form: Posted) -> Response:
    session.as_seen(form).reject(job_id, acceptance_no, form.text("note").strip())
    return done("Rejected.", link("jobs", job_id, "acceptances", acceptance_no, "review"))


@router.get(ACCEPTANCE + "/reconcile")
def reconcile_page(session: SignedIn, job_id: JobId, acceptance_no: AcceptanceNo) -> Response:
    session.require(Role.OPERATOR)
    job, acceptance = session.client.job(job_id), session.client.acceptance(job_id, acceptance_no)
    found = last_comparison(session.client, job_id, acceptance_no, FINDINGS_LISTED)
    layouts = names_of(session.client, "layouts")
    return session.page("reconcile.html", job=job, acceptance=acceptance, layouts=layouts, found=found)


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
    acceptance = session.client.acceptance(job_id, acceptance_no)
    if dry_run:
        return JSONResponse({"preview": render(request, "findings.html", found=found, acceptance=acceptance)})
    settled = f"Settled {records(found.settled)}."
    if found.agrees:
        return done(f"{settled} The books agree.", file_link(acceptance))
    return done(f"{settled} Other differences remain.", file_link(acceptance, "reconcile"))


@router.get(ACCEPTANCE + "/findings")
def download_findings(session: SignedIn, job_id: JobId, acceptance_no: AcceptanceNo) -> Response:
    return Download(session.client.export_findings(job_id, acceptance_no))
