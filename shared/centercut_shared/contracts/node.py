"""Nodes, as server-mgmt shows them and as they report themselves, and the probes that they make."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from centercut_shared.contracts.base import Code, Count, Document, JobId, Model
from centercut_shared.contracts.online_service import NamedOnlineService
from centercut_shared.contracts.problems import FieldError
from centercut_shared.contracts.replies import SampleReply


class Node(Model):
    name: str = Field(description="The node's name.")
    url: str = Field(description="Where main-service reaches it.")
    processing_service: str = Field(description="The code that it serves.")
    enabled: bool = Field(description="It is false while the node is drained.")
    alive: bool = Field(default=True, description="Whether it still runs. A dead node can be forgotten.")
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


class ReplyProbe(Document):
    """A reply to be judged: a pasted one, or the one that is stored with a record."""

    online_service: Code | NamedOnlineService = Field(
        description="The code of an online service, or a whole definition, which need not be saved."
    )
    reply: SampleReply | None = Field(None, description="The reply, if it is pasted.")
    execution_id: int | None = Field(None, ge=1, lt=2**63, description="The round that has the stored reply.")
    seq: Count | None = Field(None, description="The number of the record whose stored reply is meant.")
    job_id: JobId | None = Field(
        None, description="A job whose `reprocess_error_codes` count. A stored reply has its own job."
    )
    follow_up: bool = Field(False, description="Judge it as an answer to the follow-up call.")

    @model_validator(mode="after")
    def _has_one_reply(self) -> Self:
        stored = self.execution_id, self.seq
        if stored != (None, None) if self.reply else None in stored:
            raise FieldError("reply", "give either reply, or execution_id and seq")
        return self


class Check(Model):
    name: str = Field(description="secrets, name, connection, proxy, tls or token.")
    ok: bool = Field(description="Whether it passed.")
    text: str = Field(description="What was found.")


class Probe(Model):
    """The checks that apply, up to the first that failed."""

    node: str = Field(description="The node that made the checks.")
    ok: bool = Field(description="Whether all of them passed.")
    checks: list[Check] = Field(description="The checks, in order.")
