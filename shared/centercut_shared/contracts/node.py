"""Nodes, as server-mgmt shows them and as they report themselves, and the probes that they make."""

from datetime import datetime

from pydantic import Field

from centercut_shared.contracts.base import Code, Document, Model


class Node(Model):
    name: str = Field(description="The node's name.")
    url: str = Field(description="Where main-service reaches it.")
    processing_service: str = Field(description="The code that it serves.")
    enabled: bool = Field(description="It is false while the node is drained.")
    available: bool = Field(description="Whether it is alive, and takes threads.")
    threads: int = Field(description="The threads that it has now.")
    last_seen: datetime = Field(description="When it was last heard from.")


class Heartbeat(Document):
    url: str
    processing_service: Code
    instance: int
    owner_id: int
    draining: bool


class NodeChange(Document):
    enabled: bool = Field(
        description="With false, the node is drained: it finishes its calls and gets no more threads."
    )


class ProbeRequest(Document):
    online_service: Code = Field(description="The online service to check.")
    node: Code | None = Field(None, description="Default: a node that serves one of the service's jobs.")


class Check(Model):
    name: str = Field(description="secrets, name, connection, proxy, tls or token.")
    ok: bool = Field(description="Whether it passed.")
    text: str = Field(description="What was found.")


class Probe(Model):
    """The checks that apply, up to the first that failed."""

    node: str = Field(description="The node that made the checks.")
    ok: bool = Field(description="Whether all of them passed.")
    checks: list[Check] = Field(description="The checks, in order.")
