"""Jobs, online services, and the other definitions."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from centercut.connection import Connection
from centercut.documents import Document, given, path_of, read
from centercut_shared.contracts.job import NamedJob
from centercut_shared.contracts.node import Probe


class DefinitionCalls(Connection):
    """A `section` is one of `centercut apply`, such as `jobs` or `online_services`."""

    def define(self, section: str, name: str, fields: Mapping[str, Any]) -> None:
        """Creates or replaces it."""
        body = {
            field: value if _is_free_json(section, field, value) else _decimals_as_text(value)
            for field, value in fields.items()
        }
        self.change("PUT", definition_path(section, name), body)

    def definition(self, section: str, name: str) -> Document:
        """With every field that the server knows, so that it can be changed and given to `define`."""
        return dict(self.get(definition_path(section, name)))

    def tagged_definition(self, section: str, name: str) -> tuple[Document, str | None]:
        """With the ETag that `as_seen` takes."""
        return self.get_tagged(definition_path(section, name))

    def delete(self, section: str, name: str) -> None:
        self.change("DELETE", definition_path(section, name))

    def job(self, job_id: str) -> NamedJob:
        return read(NamedJob, self.definition("jobs", job_id))

    def jobs(self) -> Iterator[NamedJob]:
        return (read(NamedJob, item) for item in self.items("/jobs"))

    def probe(self, online_service: str, *, node: str | None = None) -> Probe:
        """Has a node check its way to the service. No record is sent."""
        wanted = given({"online_service": online_service, "node": node})
        return read(Probe, self.change("POST", "/probes", wanted))


def definition_path(section: str, name: str) -> str:
    return path_of(section.replace("_", "-"), name)


def _is_free_json(section: str, field: str, value: object) -> bool:
    """1.10 is a number in the user's own JSON. Elsewhere it goes as text, which a numeric field takes too."""
    return section == "dtos" or (field in ("body", "exec_param") and isinstance(value, dict | list))


def _decimals_as_text(value: object) -> object:
    if isinstance(value, dict):
        return {name: _decimals_as_text(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_decimals_as_text(part) for part in value]
    return f"{value:f}" if isinstance(value, Decimal) else value
