"""Trying an online service's rules, saved or not, on a reply that is pasted or stored with a record."""

from dataclasses import dataclass

from fastapi import Response
from fastapi.responses import JSONResponse

from centercut.documents import Document
from centercut_shared.contracts.base import Code, Count
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.problems import Invalid, NotFound
from centercut_shared.contracts.results import ExportedRecord
from centercut_shared.platform.access import Role
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.definitions.editors import EDITORS, form_page, save_changes
from centercut_web_admin.definitions.faults import faults_on
from centercut_web_admin.definitions.notations import HEADERS
from centercut_web_admin.definitions.rules import MEANINGS, Row, in_words
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import file_link, link, render
from centercut_web_admin.session import Fields, Posted, Session, SignedIn, done

router = page_router()

_EDITOR = EDITORS["online-services"]


@dataclass(frozen=True)
class StoredReply:
    execution: Execution
    seq: int
    # None if the record got no reply, or if that is no longer kept.
    line: ExportedRecord | None


@router.get("/edit/online-services/{name}")
def edit_form(
    session: SignedIn, name: Code, execution: RowId | None = None, seq: Count | None = None
) -> Response:
    stored = _stored(session, name, execution, seq) if execution and seq and session.can_operate else None
    return form_page(session, _EDITOR, name, *_EDITOR.read(session.client, name), stored=stored)


def _stored(session: Session, name: str, execution_id: int, seq: int) -> StoredReply:
    execution = session.client.execution(execution_id)
    if session.client.job(execution.job_id).online_service != name:
        raise NotFound(f"Job {execution.job_id} does not call the online service {name}.")
    lines = list(session.client.records(execution_id, after=seq - 1, limit=1))
    replied = (line for line in lines if line.seq == seq and line.http_status and line.response is not None)
    return StoredReply(execution, seq, next(replied, None))


@router.post("/edit/online-services/{name}")
def replace(session: SignedIn, name: Code, form: Posted, execution: RowId | None = None) -> Response:
    """Leads back to the file whose reply the rules were written for, if there is one."""
    back = file_link(session.client.execution(execution)) if execution else link(_EDITOR.path)
    save_changes(session, _EDITOR, name, form)
    then = " A resume judges the unclear replies again, and sends none of them." if execution else ""
    return done(f"Saved the online service {name}.{then}", back)


@router.post("/judge-reply")
def judge_reply(session: SignedIn, form: Posted, name: str = "") -> Response:
    session.require(Role.OPERATOR)
    may_change, follow_up = _EDITOR.is_open_to(session), "follow_up" in form
    service = _as_typed(session, name, form) if may_change else name
    with faults_on(_EDITOR.form, within="online_service"):
        judged = session.client.judge_reply(service, follow_up=follow_up, **_reply_of(form))
    offered = judged.rule_to_add.to_document() if judged.rule_to_add else None
    shown = {"meanings": MEANINGS, "in_words": in_words, "offered": offered, "may_change": may_change}
    cells = Row.of(offered)._asdict() if offered else None
    page = render(session.request, "judgement.html", judged=judged, follow_up=follow_up, cells=cells, **shown)
    return JSONResponse({"judgement": page})


def _as_typed(session: Session, name: str, form: Fields) -> Document:
    if not name:
        return _EDITOR.form.read(form, _EDITOR.blank)
    form[_EDITOR.key] = [name]
    return _EDITOR.form.read(form, _EDITOR.read(session.client, name)[0])


def _reply_of(form: Fields) -> Document:
    if "execution_id" in form:
        return {"execution_id": form.number("execution_id"), "seq": form.number("seq")}
    try:
        headers = HEADERS.read(form.text("reply.headers"))
    except ValueError as error:
        raise Invalid.field("reply.headers", str(error)) from None
    status = form.number("reply.status")
    return {"reply": {"status": status or 200, "headers": headers, "body": form.text("reply.body")}}
