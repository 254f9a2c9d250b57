"""The approver's page."""

from fastapi import Response

from centercut import Client, Refused
from centercut.documents import parse_exactly
from centercut_shared.contracts.approval import SampleRecord, change_in_percent
from centercut_shared.contracts.base import JobId
from centercut_shared.contracts.preview import Preview
from centercut_shared.formats.input_files import typed_amount, typed_count
from centercut_web_admin.cells import cells_of
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import link
from centercut_web_admin.session import Posted, SignedIn, done

router = page_router("/admin/jobs/{job_id}/acceptances/{acceptance_no}")


@router.get("/review")
def review_page(session: SignedIn, job_id: JobId, acceptance_no: int) -> Response:
    review = session.client.review(job_id, acceptance_no)
    return session.page(
        "review.html",
        review=review,
        decided_at=review.approval.decided_at and review.approval.decided_at.isoformat(),
        job=session.client.get(f"/jobs/{job_id}"),
        largest=_rows(review.largest_records),
        first=_rows(review.first_records),
        change=change_in_percent,
        rejection=_rejection(session.client, job_id, acceptance_no),
    )


def _rejection(client: Client, job_id: str, acceptance_no: int) -> Preview | None:
    """None if the file cannot be rejected now."""
    try:
        return client.preview(Client.reject, job_id, acceptance_no, "A dry run.")
    except Refused as refusal:
        if refusal.status not in (403, 409):
            raise
        return None


def _rows(records: list[SampleRecord]) -> list[tuple[int, dict[str, str]]]:
    return [(one.seq, cells_of(parse_exactly(one.record.encode()))) for one in records]


@router.post("/approve")
def approve(session: SignedIn, job_id: JobId, acceptance_no: int, form: Posted) -> Response:
    stated = {
        "records": typed_count(form.text("records").strip()) or None,
        "amount": typed_amount(form.text("amount")) or None,
        "destination_digest": form.text("destination_digest"),
    }
    session.client.change("POST", f"/jobs/{job_id}/acceptances/{acceptance_no}/approve", stated)
    return done("Approved.", link("jobs", job_id, "acceptances", acceptance_no, "review"))


@router.post("/reject")
def reject(session: SignedIn, job_id: JobId, acceptance_no: int, form: Posted) -> Response:
    session.as_seen(form).reject(job_id, acceptance_no, form.text("note").strip())
    return done("Rejected.", link("jobs", job_id, "acceptances", acceptance_no, "review"))
