"""A check of the way from a node to an online service, which sends no record."""

from pydantic import Field

from centercut_shared.contracts.base import Code, Document, Model


class ProbeRequest(Document):
    online_service: Code
    node: Code | None = Field(None, description="Default: a node that serves one of the service's jobs.")


class Check(Model):
    name: str = Field(description="secrets, name, connection, proxy, tls or token.")
    ok: bool
    text: str


class Probe(Model):
    """The checks that apply, up to the first that failed."""

    node: str
    ok: bool
    checks: list[Check]
