"""A job with its latest executions, and the search through its records."""

from collections.abc import Iterator

from fastapi import Response

from centercut import Client
from centercut.documents import Document
from centercut_shared.contracts.base import JobId
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.job import Job
from centercut_shared.platform.access import Role
from centercut_web_admin.definitions.fields import JOB_FORM
from centercut_web_admin.files.standing import awaiting_approval
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import filled, link, records
from centercut_web_admin.session import SignedIn, done

router = page_router("/admin/jobs/{job_id}")

LATEST_EXECUTIONS = 20
RECORDS_FOUND = 50
RECENT_FILES = 100


@router.get("")
def show_job(session: SignedIn, job_id: JobId) -> Response:
    client = session.client
    job, document = client.job(job_id), client.definition("jobs", job_id)
    page = client.executions(job_id=job_id, order="newest", limit=LATEST_EXECUTIONS).page()
    cautions = list(_cautions(client, job, next(iter(page.items), None)))
    if (window := document["auto_window"]) and not window["time_zone"]:
        window["time_zone"] = str(session.request.app.state.runtime.settings.time_zone)
    return session.page(
        "job.html",
        job=job,
        cautions=cautions,
        page=page,
        unapproved=awaiting_approval(client, job_id=job_id),
        sections=JOB_FORM.summary(document),
    )


def _cautions(client: Client, job: Job, latest: Execution | None) -> Iterator[str]:
    """The names in a job that nothing answers to. They are no errors: a node or file may yet come."""
    code = job.processing_service
    nodes = {node.name for node in client.nodes() if node.processing_service == code}
    if not nodes:
        yield f"No node serves the processing service {code}, so nothing of this job would be sent."
    for name in sorted(job.node_threads.keys() - nodes):
        yield f"Threads are assigned to {name}, but no such node serves {code}."

    known = list(client.definition("dtos", job.input_dto).get("properties", ())) if job.input_dto else []
    if latest:
        known += client.acceptance(latest.job_id, latest.acceptance_no).columns
    named = [("sequence key", job.sequence_key), ("amount field", job.amount_field)]
    for words, field in (*named, *(("id field", name) for name in job.id_fields)):
        if known and field and field.casefold() not in map(str.casefold, known):
            yield f"The {words} {field} is in neither the job's DTO nor its latest file."


@router.get("/find")
def find(
    session: SignedIn,
    job_id: JobId,
    field: str = "",
    value: str = "",
    processing_date: str = "",
    acceptance_no: str = "",
    cursor: str = "",
) -> Response:
    session.require(Role.OPERATOR)
    client, job, page = session.client, session.client.job(job_id), None
    scope = {"processing_date": processing_date, "acceptance_no": acceptance_no}
    columns = _recent_columns(client, job_id, filled(scope))
    fields = list(dict.fromkeys(filter(None, [*job.id_fields, job.sequence_key, *columns, field])))
    if field and value:
        options = filled(scope | {"cursor": cursor})
        page = client.find_page(job_id, field, value, **options, order="newest", limit=RECORDS_FOUND)
    search = {"field": field, "value": value, **scope}
    return session.page("find.html", job=job, fields=fields, search=search, page=page)


@router.get("/erase")
def ask_to_erase(session: SignedIn, job_id: JobId, field: str, value: str) -> Response:
    found = session.client.erase(job_id, field, value, dry_run=True)
    return session.dialog("erase.html", job_id=job_id, field=field, value=value, found=found)


@router.post("/erase")
def erase(session: SignedIn, job_id: JobId, field: str, value: str) -> Response:
    found = session.client.erase(job_id, field, value)
    return done(f"Erased {records(found.erased)}.", link("jobs", job_id, "find"))


def _recent_columns(client: Client, job_id: str, filters: Document) -> list[str]:
    """The columns of the job's files, from the newest that passes the filters backwards."""
    rounds = client.executions(job_id=job_id, order="newest", limit=RECENT_FILES, **filters).page().items
    after = max((each.acceptance_no for each in rounds), default=0) - RECENT_FILES
    files = client.acceptances(job_id, limit=RECENT_FILES, cursor=max(0, after)).page().items
    return [name for each in reversed(files) for name in each.columns]
