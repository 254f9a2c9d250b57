"""The online service and the job that stand behind one `centercut run`."""

import hashlib
import os
import re
import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import ValidationError

from centercut import Client, Refused
from centercut.discovery import default_folder
from centercut.documents import Document, given
from centercut_cli.terminal.output import Failure
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Invalid
from centercut_shared.formats.placeholders import SECRET

# Narrower than a definition's placeholders, so that a header whose value is JSON goes out as it is.
_PLACEHOLDER = re.compile(r"(?<![{$])\{\w[\w .-]*\}")


@dataclass(frozen=True)
class Destination:
    """The URL, the label and the operation say which job it is. All else may change between runs."""

    url: str
    label: str
    headers: dict[str, str]
    service: Document
    job: Document
    operation: str = ""
    # Only this command's nodes serve it. What an earlier, killed command left running finds no node, so
    # it cannot go on unasked, past a new --limit or with headers that are meant for another URL.
    processing_service: str = field(default_factory=lambda: f"run-{secrets.token_hex(6)}")

    @property
    def job_id(self) -> str:
        operation = f"\0{self.operation}" if self.operation else ""
        return "R" + _digest(f"{self._canonical_url}\n{self.label}{operation}")[:8]

    @property
    def place(self) -> str:
        """The URL without what may hold a secret."""
        parts = urlsplit(self._canonical_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()

    def default_folder(self) -> Path:
        """One for each URL, so that runs to different services can go on side by side."""
        host = re.sub(r"[^a-z0-9.-]", "_", urlsplit(self.url).hostname or "")[:60]
        return default_folder() / "runs" / f"{host}-{_digest(self._canonical_url)[:12]}"

    def other_operations(self, client: Client) -> list[Self]:
        """Those of this URL and label that the ledger knows."""
        candidates = {job.id: replace(self, operation=job.description) for job in client.jobs()}
        return [other for job_id, other in candidates.items() if job_id == other.job_id != self.job_id]

    def node_env(self) -> dict[str, str]:
        values = {_variable(index): _with_secrets(value) for index, value in enumerate(self.headers.values())}
        return values | {"CENTERCUT_PROCESSING_SERVICE": self.processing_service}

    def check(self) -> None:
        """By the API's own rules, before anything is started or stored."""
        try:
            OnlineService.model_validate(self._service_spec())
            Job.model_validate(self._job_spec())
        except ValidationError as error:
            raise Failure(Invalid.from_pydantic(error.errors()).detail) from None

    def define(self, client: Client) -> None:
        client.define("online_services", self.job_id, self._service_spec())
        self.define_job(client, total_rounds=1)

    def define_job(self, client: Client, total_rounds: int) -> None:
        try:
            client.define("jobs", self.job_id, self._job_spec() | {"total_rounds": total_rounds})
        except Refused as error:
            if error.status == 409:
                error.add_note("Use the same --key as before, until that file is finished.")
            raise

    @property
    def _canonical_url(self) -> str:
        parts = urlsplit(self.url)
        host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        return parts._replace(netloc=host, path=parts.path.rstrip("/"), fragment="").geturl()

    def _service_spec(self) -> Document:
        amended = {name.lower() for name in self.headers}
        headers = {
            n: value for n, value in self.service.get("headers", {}).items() if n.lower() not in amended
        }
        for index, (name, value) in enumerate(self.headers.items()):
            headers[name] = value if _PLACEHOLDER.search(value) else f"${{{_variable(index)}}}"
        return given(self.service) | {"url": self.url, "headers": headers}

    def _job_spec(self) -> Document:
        return given(self.job) | {
            "name": f"centercut run {self.label}".strip(),
            "description": self.operation,
            "online_service": self.job_id,
            "processing_service": self.processing_service,
        }


def parse_headers(options: list[str]) -> dict[str, str]:
    """No message quotes a value: any of them may be a secret."""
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


def _variable(index: int) -> str:
    return f"CENTERCUT_SECRET_RUN_HEADER_{index}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
