"""The list and the form of each kind of definition."""

from dataclasses import dataclass

from pydantic import BaseModel

from centercut import Client, Refused
from centercut.documents import Document, path_of
from centercut_shared.contracts.attention import Notifier
from centercut_shared.contracts.batch_job import BatchJob
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.layout import Layout
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Invalid
from centercut_web_admin.definitions import other_forms
from centercut_web_admin.definitions.attention_forms import NOTIFIER_FORM
from centercut_web_admin.definitions.form import Form
from centercut_web_admin.definitions.input_forms import LAYOUT_FORM
from centercut_web_admin.definitions.job_form import JOB_FORM
from centercut_web_admin.definitions.service_form import ONLINE_SERVICE_FORM
from centercut_web_admin.lookups import find
from centercut_web_admin.rendering import link


@dataclass(frozen=True)
class Editor:
    path: str
    noun: str
    purpose: str
    form: Form
    # Gives a new form the API's defaults.
    model: type[BaseModel] | None = None
    # Whether each has a page beside its form.
    has_page: bool = False

    @property
    def title(self) -> str:
        return f"{self.noun[0].upper()}{self.noun[1:]}s"

    @property
    def key(self) -> str:
        return next(self.form.fields).path

    @property
    def blank(self) -> Document:
        return dict(self.model.model_construct()) if self.model else {}

    def link(self, name: str) -> str:
        return link(self.path, name) if self.has_page else link("edit", self.path, name)

    def find(self, client: Client, name: str) -> Document | None:
        found: Document | None = find(client, path_of(self.path, name))
        return found

    def put(self, client: Client, name: str, document: Document) -> None:
        client.change("PUT", path_of(self.path, name), document)


class _Dtos(Editor):
    """The API's document is the schema itself, with no room for a name."""

    def find(self, client: Client, name: str) -> Document | None:
        schema = super().find(client, name)
        return None if schema is None else {"name": name, "json_schema": schema}

    def put(self, client: Client, name: str, document: Document) -> None:
        try:
            super().put(client, name, document["json_schema"])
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
        "jobs", "job", "A job sends each record of a file to an online service.", JOB_FORM, Job, has_page=True
    ),
    Editor(
        "online-services",
        "online service",
        "An online service is an HTTP service of yours that handles one transaction per call.",
        ONLINE_SERVICE_FORM,
        OnlineService,
    ),
    _Dtos(
        "dtos", "DTO", "A DTO is a JSON Schema that types and checks a job's records.", other_forms.DTO_FORM
    ),
    Editor(
        "layouts",
        "layout",
        "A layout says where the fields of a fixed-width file stand.",
        LAYOUT_FORM,
        Layout,
    ),
    Editor(
        "batch-jobs",
        "batch job",
        "A batch job is a script, an HTTP call or a Kubernetes Job that centercut starts.",
        other_forms.BATCH_JOB_FORM,
        BatchJob,
    ),
    Editor(
        "chains",
        "chain",
        "A chain runs jobs and batch jobs in sequence and side by side.",
        other_forms.CHAIN_FORM,
        has_page=True,
    ),
    Editor(
        "triggers",
        "trigger",
        "A trigger starts a target after others have succeeded.",
        other_forms.TRIGGER_FORM,
    ),
    Editor(
        "notifiers",
        "notifier",
        "A notifier tells a chat, a mailbox or a pager what needs a person.",
        NOTIFIER_FORM,
        Notifier,
    ),
)
EDITORS = {editor.path: editor for editor in _ALL}


def names_of(client: Client, source: str) -> list[str]:
    """`source` is an editor's path, or `targets` for all that can be run."""
    if source != "targets":
        return sorted(item[EDITORS[source].key] for item in client.items(f"/{source}"))
    prefixes = {"batch": "batch-jobs", "chain": "chains", "job": "jobs"}
    return [f"{prefix}:{name}" for prefix, path in prefixes.items() for name in names_of(client, path)]
