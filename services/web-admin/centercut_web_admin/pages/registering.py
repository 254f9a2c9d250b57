"""Registering a file: its preview, how it stands to earlier files, and the confirmation."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.base import JobId
from centercut_shared.platform.access import Role
from centercut_web_admin.definitions.editors import names_of
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import file_link, records, render
from centercut_web_admin.session import SignedIn, done
from centercut_web_admin.transfers import ANY_SIZE, posted_file, respell_totals

router = page_router()


@router.get("/jobs/{job_id}/register")
def register_page(session: SignedIn, job_id: JobId) -> Response:
    session.require(Role.OPERATOR)
    layouts = names_of(session.client, "layouts")
    return session.page("register.html", job=session.client.job(job_id), layouts=layouts)


@router.post("/jobs/{job_id}/upload", max_body_size=ANY_SIZE)
def upload(session: SignedIn, request: Request, job_id: JobId, dry_run: bool = False) -> Response:
    """Shows what is in the file or, held to those totals, stores it. The body is the file."""
    session.require(Role.OPERATOR)
    file, options = posted_file(request, ["key", "seen", *UploadOptions.model_fields])
    key, seen = options.pop("key", None), options.pop("seen", None)
    respell_totals(options)
    if not dry_run:
        new = session.client.as_seen(seen).register(job_id, file, idempotency_key=key, **options)
        message = f"Acceptance {new.acceptance_no} is registered, with {records(new.records)}."
        return done(message, file_link(new))
    found = session.client.dry_run(job_id, file, **options)
    preview = render(request, "preview.html", job=session.client.job(job_id), found=found)
    return JSONResponse({"preview": preview})
