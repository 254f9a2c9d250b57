"""Registering a file: its preview, how it stands to earlier files, and the confirmation."""

from dataclasses import dataclass
from datetime import date

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from centercut_shared.contracts.acceptance import ComparedRow, DryRun, RowKind, UploadOptions
from centercut_shared.contracts.base import JobId
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.platform.access import Role
from centercut_web_admin.definitions.editors import names_of
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import file_link, records, render
from centercut_web_admin.session import SignedIn, done
from centercut_web_admin.transfers import ANY_SIZE, posted_file, respell_totals

router = page_router("/admin/jobs/{job_id}")

# The rest of such a refusal's text is the comparison, which the page shows as tables.
_OF_A_REPEAT = (ProblemCode.REPEATED_FILE, ProblemCode.CHANGED_ROWS)


@router.get("/register")
def register_page(session: SignedIn, job_id: JobId) -> Response:
    session.require(Role.OPERATOR)
    layouts = names_of(session.client, "layouts")
    return session.page("register.html", job=session.client.job(job_id), layouts=layouts)


@router.post("/upload", max_body_size=ANY_SIZE)
def upload(session: SignedIn, request: Request, job_id: JobId, dry_run: bool = False) -> Response:
    """Shows what is in the file or, held to the rows that were shown, stores it. The body is the file."""
    session.require(Role.OPERATOR)
    file, options = posted_file(request, ["key", "seen", *UploadOptions.model_fields])
    key, seen = options.pop("key", None), options.pop("seen", None)
    respell_totals(options)
    if not dry_run:
        new = session.client.as_seen(seen).register(job_id, file, idempotency_key=key, **options)
        message = f"Acceptance {new.acceptance_no} is registered, with {records(new.records)}."
        return done(message, file_link(new))
    found, job = session.client.dry_run(job_id, file, **options), session.client.job(job_id)
    chosen = UploadOptions(match=options.get("match"), skip_sent="skip_sent" in options)
    preview = render(
        request,
        "preview.html",
        session=session,
        job=job,
        found=found,
        chosen=chosen,
        reasons=_reasons(found),
        groups=_groups(found),
        may_go_again=_may_go_again(job, found, chosen),
        outlook=_outlook(job, found.processing_date, session.today),
    )
    return JSONResponse({"preview": preview})


def _reasons(found: DryRun) -> list[str]:
    lines = (found.refusal or "").splitlines()
    return lines[:1] if found.refusal_code in _OF_A_REPEAT else lines


def _may_go_again(job: Job, found: DryRun, chosen: UploadOptions) -> bool:
    """Whether `allow_duplicate` would lift the refusal. It never sends an id twice."""
    return found.refusal_code in _OF_A_REPEAT and not chosen.skip_sent and not (job.id_fields and found.taken)


def _outlook(job: Job, processing_date: date, today: date) -> str:
    """What happens to the file once it is registered."""
    if job.approval:
        return "It then waits for approval. Nothing is sent until a second person has approved it."
    if not job.enabled:
        return "The job is disabled. Nothing is sent until an admin has enabled it."
    if job.auto_execution == "never":
        return "Nothing is sent until it is started."
    if processing_date > today:
        return f"This job starts by itself. The records will be sent once {processing_date} has come."
    if job.auto_execution == "window" and (window := job.auto_window):
        return f"This job starts by itself. The records will be sent between {window.start} and {window.end}."
    return "This job starts by itself: once registered, the records will be sent."


@dataclass(frozen=True)
class Group:
    """The rows that stand to the earlier files in one way."""

    kind: RowKind
    title: str
    meaning: str
    # None where the API gives only the first rows.
    count: int | None
    rows: list[ComparedRow]


def _groups(found: DryRun) -> list[Group]:
    """The file's rows by kind, with those that need a look first."""
    new = found.records + found.skipped - found.taken - found.corrects
    has_skipped = any(row.kind == RowKind.SKIPPED for row in found.rows)
    sent = None if has_skipped else found.taken - found.changed_after_sending
    kinds = {
        RowKind.CHANGED_AFTER_SENDING: (
            "Changed after sending",
            "The earlier values stand, and the change is not sent.",
            found.changed_after_sending,
        ),
        RowKind.CORRECTED: (
            "Corrected",
            "Each takes the place of a record that was not paid, which can then no longer be re-registered.",
            found.corrects,
        ),
        RowKind.NEW: ("New", "No earlier record matches.", new),
        RowKind.MISSING: (
            "Not in this file",
            "An earlier file has these. A new row may be one of them.",
            None,
        ),
        RowKind.SKIPPED: ("Skipped", "An operator took these out of an earlier file.", None),
        RowKind.SENT: ("Sent", "These are sent, in doubt or still to be sent.", sent),
    }
    groups = (
        Group(kind, *words, [row for row in found.rows if row.kind == kind]) for kind, words in kinds.items()
    )
    return [group for group in groups if group.rows]
