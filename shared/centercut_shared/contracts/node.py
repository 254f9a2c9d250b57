"""Nodes, as server-mgmt shows them and as they report themselves, and the probes that they make."""

from datetime import datetime

from pydantic import Field

from centercut_shared.contracts.base import Code, Document, Model


class Node(Model):
    name: str
    url: str
    processing_service: str
    enabled: bool
    available: bool
    threads: int
    last_seen: datetime


class Heartbeat(Document):
    url: str
    processing_service: Code
    instance: int
    owner_id: int
    draining: bool


class NodeChange(Document):
    enabled: bool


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
