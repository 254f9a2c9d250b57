"""The pages that list, add, edit and delete each kind of definition."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Response

from centercut import Client, Refused
from centercut.documents import Document, exact_json, parse_exactly
from centercut_shared.contracts.problems import Changed, Conflict, Invalid, NotFound, ProblemCode
from centercut_shared.platform.access import Role
from centercut_web_admin.definitions import fields
from centercut_web_admin.definitions.faults import faults_on
from centercut_web_admin.definitions.form import Form
from centercut_web_admin.definitions.rules import Row
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import link
from centercut_web_admin.session import Fields, Posted, Session, SignedIn, done

router = page_router()

MAX_LISTED = 500
_SEARCHED = ("id", "code", "name", "description", "lv2", "lv3", "online_service", "url", "program", "image")


@dataclass(frozen=True)
class Editor:
    """One kind of definition, with its list and its form."""

    path: str
    noun: str
    purpose: str
    form: Form
    # Whether each has a page beside its form.
    has_page: bool = False
    # Whether an admin who is limited to some departments may change theirs.
    is_delegated: bool = False

    @property
    def title(self) -> str:
        return f"{self.noun[0].upper()}{self.noun[1:]}s"

    @property
    def key(self) -> str:
        return next(self.form.fields).path

    @property
    def blank(self) -> Document:
        return dict(self.form.model.model_construct())

    def is_open_to(self, session: Session) -> bool:
        return session.is_admin if self.is_delegated else session.me.administers_all

    def link(self, name: str) -> str:
        return link(self.path, name) if self.has_page else link("edit", self.path, name)

    def read(self, client: Client, name: str) -> tuple[Document, str]:
        """The definition as its form has it, and its ETag."""
        document, etag = client.tagged_definition(self.path, name)
        return document, etag or ""

    def save(self, client: Client, name: str, document: Document) -> None:
        with faults_on(self.form):
            client.define(self.path, name, document)


class _Dtos(Editor):
    """Puts a DTO's schema into a field of the form. The API's document is the schema itself."""

    def read(self, client: Client, name: str) -> tuple[Document, str]:
        schema, etag = super().read(client, name)
        return {"name": name, "json_schema": schema}, etag

    def save(self, client: Client, name: str, document: Document) -> None:
        schema = parse_exactly(exact_json.encode(document["json_schema"]))
        if not isinstance(schema, dict):
            raise Invalid.field("json_schema", "must be a JSON object")
        try:
            client.define(self.path, name, schema)
        except Refused as refusal:
            if refusal.status != Invalid.status:
                raise
            at_field = [
                fault | {"field": f"json_schema.{fault['field']}".removesuffix(".body")}
                for fault in refusal.errors
            ]
            raise Invalid(refusal.detail, at_field) from None


_ALL = (
    Editor(
        "jobs",
        "job",
        "A job sends each record of a file to an online service.",
        fields.JOB_FORM,
        has_page=True,
        is_delegated=True,
    ),
    Editor(
        "online-services",
        "online service",
        "An online service is an HTTP service of yours that handles one transaction per call.",
        fields.ONLINE_SERVICE_FORM,
    ),
    _Dtos("dtos", "DTO", "A DTO is a JSON Schema that types and checks a job's records.", fields.DTO_FORM),
    Editor(
        "layouts",
        "layout",
        "A layout says where the fields of a fixed-width file stand.",
        fields.LAYOUT_FORM,
    ),
    Editor(
        "batch-jobs",
        "batch job",
        "A batch job is a script, an HTTP call or a Kubernetes Job that centercut starts.",
        fields.BATCH_JOB_FORM,
    ),
    Editor(
        "chains",
        "chain",
        "A chain runs jobs and batch jobs in sequence and side by side.",
        fields.CHAIN_FORM,
        has_page=True,
        is_delegated=True,
    ),
    Editor(
        "triggers",
        "trigger",
        "A trigger starts a target after others have succeeded.",
        fields.TRIGGER_FORM,
        is_delegated=True,
    ),
    Editor(
        "calendars",
        "calendar",
        "A calendar says on which days a bank is open.",
        fields.CALENDAR_FORM,
    ),
    Editor(
        "schedules",
        "schedule",
        "A schedule starts a chain, a batch job or a job at set times.",
        fields.SCHEDULE_FORM,
        is_delegated=True,
    ),
    Editor(
        "notifiers",
        "notifier",
        "A notifier tells a chat, a mailbox or a pager what needs a person.",
        fields.NOTIFIER_FORM,
    ),
)
EDITORS = {editor.path: editor for editor in _ALL}


def names_of(client: Client, source: str) -> list[str]:
    """The names of the definitions at an editor's path or, for `targets`, of all that can be run."""
    if source != "targets":
        return sorted(item[EDITORS[source].key] for item in client.definitions(source))
    prefixes = {"batch": "batch-jobs", "chain": "chains", "job": "jobs"}
    return [f"{prefix}:{name}" for prefix, path in prefixes.items() for name in names_of(client, path)]


def _editor(path: str) -> Editor:
    if path not in EDITORS:
        raise NotFound("There is no such page.")
    return EDITORS[path]


EditorOfPath = Annotated[Editor, Depends(_editor)]


@router.get("/{path}")
def list_definitions(session: SignedIn, editor: EditorOfPath, q: str = "") -> Response:
    items = sorted(session.client.definitions(editor.path), key=lambda item: item[editor.key].casefold())
    found = [item for item in items if _matches(item, q)]
    shown = {"items": found[:MAX_LISTED], "found": len(found), "q": q}
    running = running_chains(session.client) if editor.path == "chains" else {}
    return session.page("definitions.html", editor=editor, running=running, **shown)


def running_chains(client: Client) -> dict[str, int]:
    """The run of each chain that is under way, by its target. Such a chain cannot be started again."""
    return {run.target: run.id for run in client.runs(status="running") if run.target.startswith("chain:")}


def _matches(item: Document, query: str) -> bool:
    text = " ".join(item.get(name) or "" for name in _SEARCHED).casefold()
    return all(word in text for word in query.casefold().split())


@router.get("/new/{path}")
def new_form(session: SignedIn, editor: EditorOfPath) -> Response:
    session.require(Role.ADMIN)
    own = {"lv2": session.me.lv2[0]} if session.me.lv2 else {}
    return form_page(session, editor, None, editor.blank | own, "")


@router.post("/new/{path}")
def create(session: SignedIn, editor: EditorOfPath, form: Posted) -> Response:
    session.require(Role.ADMIN)
    document = editor.form.read(form, editor.blank)
    name = document[editor.key]
    if "/" in name or not name.strip("."):
        raise Invalid.field(editor.key, "may hold no slash, and not only dots")
    if _is_taken(session, editor, name):
        raise Invalid.field(editor.key, f"is taken by another {editor.noun}")
    editor.save(session.client.only_new(), name, document)
    return _saved(editor, name)


def _is_taken(session: Session, editor: Editor, name: str) -> bool:
    try:
        editor.read(session.client, name)
    except Refused as refusal:
        if refusal.status == NotFound.status:
            return False
        if refusal.status == Invalid.status:  # It names the path's parameter, and not the form's field.
            raise Invalid.field(editor.key, refusal.errors[0]["message"]) from None
        raise
    return True


@router.get("/edit/{path}/{name}")
def edit_form(
    session: SignedIn,
    editor: EditorOfPath,
    name: str,
    propose: Annotated[list[str], Query(default_factory=list)],
) -> Response:
    """`propose` has the fields that a file's preview has found fit to be the job's id."""
    return form_page(session, editor, name, *editor.read(session.client, name), proposed_ids=propose)


@router.post("/edit/{path}/{name}")
def replace(session: SignedIn, editor: EditorOfPath, name: str, form: Posted) -> Response:
    save_changes(session, editor, name, form)
    return _saved(editor, name)


def save_changes(session: Session, editor: Editor, name: str, form: Fields) -> None:
    session.require(Role.ADMIN)
    form[editor.key] = [name]
    # Should this no longer be what the form showed, the API refuses the outcome.
    document = editor.form.read(form, editor.read(session.client, name)[0])
    try:
        editor.save(session.as_seen(form), name, document)
    except Refused as refusal:
        if refusal.status != Changed.status:
            raise
        raise Changed(
            f"Someone has changed this {editor.noun} since you opened it, so nothing was saved. "
            "What you typed is still here: open the page in another tab, and make your change there."
        ) from None


@router.get("/delete/{path}/{name}")
def ask_to_delete(session: SignedIn, editor: EditorOfPath, name: str, seen: str = "") -> Response:
    """`seen` is the version that the form showed, since that is what its user means to delete."""
    session.require(Role.ADMIN)
    if editor.read(session.client, name)[1] != seen:
        raise Changed(
            f"Someone has changed this {editor.noun} since you opened it, so it was not deleted. "
            "Load the page again to see it as it is now."
        )
    return session.dialog("delete.html", editor=editor, name=name, version=seen)


@router.post("/delete/{path}/{name}")
def delete(session: SignedIn, editor: EditorOfPath, name: str, form: Posted) -> Response:
    session.as_seen(form).delete(editor.path, name)
    return done(f"Deleted the {editor.noun} {name}.", link(editor.path))


@router.post("/notifiers/{name}/test")
def test_notifier(session: SignedIn, name: str) -> Response:
    delivery = session.client.test_notifier(name)
    if not delivery.delivered:
        raise Conflict(ProblemCode.NOT_DELIVERED, delivery.text)
    return done(delivery.text)


def form_page(
    session: Session, editor: Editor, name: str | None, document: Document, version: str, **more: Any
) -> Response:
    sources = {
        field.choices for field in editor.form.fields if field.choices and isinstance(field.choices, str)
    }
    names = {source: names_of(session.client, source) for source in sources}
    shown = {"editor": editor, "name": name, "document": document, "names": names, "version": version}
    return session.page("form.html", blank_rule=Row(), **shown, **more)


def _saved(editor: Editor, name: str) -> Response:
    return done(
        f"Saved the {editor.noun} {name}.", editor.link(name) if editor.has_page else link(editor.path)
    )
