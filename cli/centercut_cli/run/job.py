"""The job and the online service that stand behind one `centercut run`.

The job's id says whose history a file is compared with. It errs towards "the same": most changes of a call
leave it alone, so that they make no file new. Whether a doubt may be sent again is the opposite question,
which `lifecycle.destination` answers from the definitions that are written here.
"""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

from pydantic import ValidationError

from centercut import Client, Refused
from centercut.discovery import default_folder
from centercut.documents import Document, given
from centercut_cli.commands.yaml_file import read_yaml
from centercut_cli.terminal.output import Failure
from centercut_shared.contracts.execution import ACTIVE, Execution
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Invalid, ProblemCode
from centercut_shared.formats import exact_json
from centercut_shared.formats.placeholders import SECRET
from centercut_shared.lifecycle.destination import private_processing_service

# Narrower than a definition's placeholders, so that a header whose value is JSON goes out as it is.
_PLACEHOLDER = re.compile(r"(?<![{$])\{(?:job:)?\w[\w .-]*(?:\|[^{}]+)?\}")
_PATIENCE_S = 60
# The first field of a GraphQL operation, past its variables and any alias. A template doubles its braces.
_GRAPHQL_FIELD = re.compile(
    r"\b(?:mutation|query)\b[^({]*(?:\([^)]*\))?[^{]*\{\{\s*(?:\w+\s*:\s*)?(\w+)", re.ASCII
)


@dataclass(frozen=True)
class PrivateJob:
    """An online service with its job. The URL, label and operation name the job; all else may change."""

    url: str
    label: str
    headers: dict[str, str]
    service: Document
    settings: Document
    operation: str = ""
    # Only this command's nodes serve it. What an earlier, killed command left running finds no node, so
    # it cannot go on unasked, past a new --limit or with headers that are meant for another URL.
    processing_service: str = field(default_factory=private_processing_service)

    @property
    def id(self) -> str:
        operation = f"\0{self.operation}" if self.operation else ""
        return "R" + _digest(f"{self._canonical_url}\n{self.label}{operation}")[:8]

    @property
    def place(self) -> str:
        """The URL without what may hold a secret."""
        parts = urlsplit(self._canonical_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()

    def default_folder(self) -> Path:
        """The ledger's folder. Each URL has its own, so runs to different services can go side by side."""
        host = re.sub(r"[^a-z0-9.-]", "_", urlsplit(self.url).hostname or "")[:60]
        return default_folder() / "runs" / f"{host}-{_digest(self._canonical_url)[:12]}"

    def other_operations(self, client: Client) -> dict[str, str]:
        """By job id, the other operations of this URL and label, if any of their records may be applied."""
        candidates = {job.id: replace(self, operation=job.description) for job in client.jobs()}
        return {
            job_id: other.operation
            for job_id, other in candidates.items()
            if job_id == other.id != self.id and any(map(has_begun, client.executions(job_id=job_id)))
        }

    def node_env(self) -> dict[str, str]:
        values = {variable: _with_secrets(self.headers[name]) for name, variable in self._variables.items()}
        return values | {"CENTERCUT_PROCESSING_SERVICE": self.processing_service}

    def check(self) -> None:
        """Checks both definitions by the API's own rules, before anything is started or stored."""
        try:
            OnlineService.model_validate(self._service_spec())
            Job.model_validate(self._job_spec())
        except ValidationError as error:
            raise Failure(Invalid.from_pydantic(error.errors()).detail) from None

    def define(self, client: Client) -> None:
        client.define("online_services", self.id, self._service_spec())
        self.define_job(client, total_rounds=1)

    def define_job(self, client: Client, total_rounds: int) -> None:
        try:
            client.define("jobs", self.id, self._job_spec() | {"total_rounds": total_rounds})
        except Refused as error:
            if error.code == ProblemCode.UNFINISHED:
                error.add_note("Use the same --key as before, until that file is finished.")
            raise

    @property
    def _canonical_url(self) -> str:
        parts = urlsplit(self.url)
        host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        return parts._replace(netloc=host, path=parts.path.rstrip("/"), fragment="").geturl()

    @cached_property
    def _variables(self) -> dict[str, str]:
        """For each header, the variable that brings its value to the nodes.

        The name has a hash of the value as it was typed, so that another value is another destination.
        The name is stored and the value may be a password, so the hash is a slow one.
        """
        names = {}
        for name, value in self.headers.items():
            tag = hashlib.scrypt(os.fsencode(value), salt=self.id.encode(), n=2**14, r=8, p=1, dklen=8)
            names[name] = f"CENTERCUT_SECRET_RUN_HEADER_{tag.hex().upper()}"
        return names

    def _service_spec(self) -> Document:
        amended = {name.lower() for name in self.headers}
        headers = {
            n: value for n, value in self.service.get("headers", {}).items() if n.lower() not in amended
        }
        for name, value in self.headers.items():
            headers[name] = value if _PLACEHOLDER.search(value) else f"${{{self._variables[name]}}}"
        return given(self.service) | {"url": self.url, "headers": headers}

    def _job_spec(self) -> Document:
        return given(self.settings) | {
            "name": f"centercut run {self.label}".strip(),
            "description": self.operation,
            "online_service": self.id,
            "processing_service": self.processing_service,
        }


def has_begun(execution: Execution) -> bool:
    """One that was cut off may have made calls that no count shows."""
    counts = execution.counts
    return execution.status in ACTIVE or counts.succeeded + counts.accepted + counts.in_doubt > 0


def parse_headers(options: list[str]) -> dict[str, str]:
    """Reads the --header options. No message quotes a value, since any of them may be a secret."""
    headers: dict[str, str] = {}
    for option in options:
        name, colon, value = option.partition(":")
        if not colon or not re.fullmatch(r"[\w-]+", name := name.strip()):
            raise Failure("--header takes 'Name: value'.")
        if name.lower() in map(str.lower, headers):
            raise Failure(f"--header {name} is given twice.")
        value = value.strip()
        if not re.fullmatch(r"[\t -~]+", _with_secrets(value)):
            raise Failure(f"The value of --header {name} must be one line of ASCII, and not empty.")
        headers[name] = value
    return headers


def _with_secrets(value: str) -> str:
    return SECRET.sub(_secret_from_environment, value).strip()


def _secret_from_environment(reference: re.Match[str]) -> str:
    if reference[1] not in os.environ:
        raise Failure(f"--header uses {reference[1]}, which is not set.")
    return os.environ[reference[1]]


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def batch_of(
    size: int | None,
    body: str | None,
    results: str | None,
    status: str | None,
    key: str | None,
    is_atomic: bool,
) -> Document | None:
    """The service's `batch`, as far as the options give it."""
    batch: Document = {
        "size": size,
        "results": results,
        "status": status,
        "all_or_nothing": is_atomic or None,
    }
    if key is not None:
        field, _, equals = key.partition("=")
        batch["key"] = {"field": field, "equals": equals}
    try:
        batch["body"] = None if body is None else exact_json.loads(body)
    except ValueError as error:
        raise Failure(f"--batch-body is not JSON: {error}.") from None
    return given(batch) or None


def service_of(file: Path | None, options: Document) -> Document:
    """The online service in the file of --service, as the other options amend it."""
    defined, options = _read_service(file) if file else {}, given(options)
    service = {"patience_s": _PATIENCE_S} | defined | options
    if "url" not in service:
        raise Failure("Give --url, or --service with a file that has a url.")
    if file and isinstance(tls := defined.get("tls"), dict):
        beside_file = {name: str(file.parent.absolute() / str(path)) for name, path in given(tls).items()}
        service["tls"] = beside_file | options.get("tls", {})
    if isinstance(batch := defined.get("batch"), dict):
        service["batch"] = batch | options.get("batch", {})
    return service


def _read_service(file: Path) -> Document:
    """The fields of one service, or a file for `centercut apply` that defines exactly one."""
    with file.open("rb") as opened:
        service = read_yaml(opened)
    if isinstance(service, dict) and isinstance(several := service.get("online_services"), dict):
        service = next(iter(several.values())) if len(several) == 1 else None
    if not isinstance(service, dict) or not isinstance(service.get("headers", {}), dict):
        raise Failure(f"{file} must hold the fields of one online service, such as url and body.")
    return {name: value for name, value in service.items() if name != "code"}


def operation_of(service: Document) -> str:
    """The operation that a SOAP, GraphQL or JSON-RPC body names, where one URL serves many; or empty."""
    match service.get("body"):
        case str(body) if service.get("body_format") == "xml":
            return _soap_operation(body)
        case {"query": str(query)} if field := _GRAPHQL_FIELD.search(re.sub(r"#.*", "", query)):
            return field[1]
        case {"jsonrpc": _, "method": str(method)}:
            return method
    return ""


def _soap_operation(envelope: str) -> str:
    """The body's first element, without its namespace, which a new version of the service may change."""
    try:
        element = ElementTree.fromstring(envelope).find("{*}Body/*")
    except ElementTree.ParseError:  # The service's own check says what is wrong.
        return ""
    return "" if element is None else element.tag.rpartition("}")[2]
