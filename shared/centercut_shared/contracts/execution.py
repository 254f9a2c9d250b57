"""An execution as the API shows it, and what can be asked of one."""

from datetime import date, datetime
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from centercut_shared.contracts.base import Count, Document, FieldName, JobId, Model
from centercut_shared.contracts.job import NodeThreads, Rate, Threads
from centercut_shared.contracts.loss import AWAITS_STANDBY, MAY_HAVE_BEEN_SENT, Reconciled
from centercut_shared.contracts.pace import Pace
from centercut_shared.contracts.problems import FieldError
from centercut_shared.contracts.remedies import Remedy


class Status(StrEnum):
    REGISTERED = "registered"
    RUNNING = "running"
    STOPPING = "stopping"
    STOPPED = "stopped"
    PROCESSING_COMPLETED = "processing_completed"
    PROCESSING_ERROR = "processing_error"
    ABNORMAL_TERMINATION = "abnormal_termination"
    CANCELLED = "cancelled"


class Cause(StrEnum):
    REQUESTED = "requested"
    TRIAL = "trial"
    ERROR = "error"
    IN_DOUBT = "in_doubt"
    SERVICE_UNAVAILABLE = "service_unavailable"
    UNAUTHORIZED = "unauthorized"
    MISCONFIGURED = "misconfigured"
    WINDOW_CLOSED = "window_closed"
    DATABASE_REWOUND = "database_rewound"


ACTIVE = frozenset({Status.RUNNING, Status.STOPPING})
RESUMABLE = frozenset({Status.STOPPED, Status.ABNORMAL_TERMINATION})
ENDED = frozenset({Status.PROCESSING_COMPLETED, Status.PROCESSING_ERROR})

TRANSITIONS: dict[tuple[Status, Status], str] = {
    (Status.REGISTERED, Status.RUNNING): "started",
    (Status.REGISTERED, Status.CANCELLED): "cancelled before it started",
    (Status.RUNNING, Status.STOPPING): "asked to stop; calls in flight may finish",
    (Status.RUNNING, Status.STOPPED): "only doubts, and the records behind them, are left",
    (Status.RUNNING, Status.PROCESSING_COMPLETED): "every record succeeded",
    (Status.RUNNING, Status.PROCESSING_ERROR): "every fate is known, and some failed",
    (Status.STOPPING, Status.STOPPED): "the last call came back",
    (Status.STOPPING, Status.PROCESSING_COMPLETED): "the calls in flight were the last ones",
    (Status.STOPPING, Status.PROCESSING_ERROR): "the calls in flight were the last ones",
    (Status.STOPPING, Status.ABNORMAL_TERMINATION): "the engine could not go on",
    (Status.STOPPING, Status.CANCELLED): "cancelled, and the last call came back",
    (Status.STOPPED, Status.RUNNING): "resumed",
    (Status.STOPPED, Status.CANCELLED): "given up",
    (Status.ABNORMAL_TERMINATION, Status.RUNNING): "resumed",
    (Status.ABNORMAL_TERMINATION, Status.CANCELLED): "given up",
    (Status.PROCESSING_ERROR, Status.CANCELLED): "its held records and later rounds are given up",
}


class Counts(Model):
    total: int
    pending: int
    succeeded: int
    failed: int
    in_doubt: int
    held: int


class Execution(Model):
    id: int
    job_id: str
    processing_date: date
    acceptance_no: int
    round_no: int
    status: Status
    # Text, where the next release has set a cause that this one does not know.
    cause: Cause | str | None = Field(union_mode="left_to_right")
    reason: str | None
    reason_code: str | None = None
    remedies: list[Remedy] = Field(default=[])
    # The database may have forgotten what it sent, so a start or resume needs `reconciled`.
    needs_reconciling: bool = False
    threads: dict[str, int]
    max_rate: float | None
    pace: Pace = Pace()
    counts: Counts
    started_at: datetime | None
    ended_at: datetime | None
    registered_automatically: bool
    # When its failures will be re-registered automatically, if that is still to come.
    next_round_at: datetime | None
    subsequent_run_id: int | None

    @classmethod
    def from_row(cls, row: Any) -> Self:
        """From a row of the view `execution_views`, with its `pace`."""
        fields = dict(row)
        max_rate = row["plan"] and row["plan"]["job"]["max_rate"]
        pace = (row["status"] == Status.RUNNING and row["pace"]) or {}
        if fields.get("awaits_standby"):
            fields["reason"] = AWAITS_STANDBY
        elif fields.get("needs_reconciling") and not row["reason"]:
            fields["reason"] = MAY_HAVE_BEEN_SENT
        return cls.model_validate({**fields, "counts": fields, "max_rate": max_rate, "pace": pace})


class Resume(Document):
    stop_after: Count | None = None
    reconciled: Reconciled = False


class Start(Resume):
    job_id: JobId
    acceptance_no: Count | None = None
    processing_date: date | None = None
    round_no: Count | None = None


class OfDate(Document):
    processing_date: date | None = None


class Affected(Model):
    items: list[Execution] = Field(default=[])
    # Execution id to the reason why it was left as it was.
    skipped: dict[int, str] = Field(default={})


class Tuning(Document):
    threads: Threads | None = None
    node_threads: NodeThreads | None = None
    # An explicit null lifts the limit.
    max_rate: Rate | None = None


class Reregistration(Document):
    error_codes: list[str] | None = Field(default=None, min_length=1)
    records: list[Count] | None = Field(default=None, min_length=1)
    out_of_order: bool = False


class Resolution(Document):
    state: Literal["succeeded", "failed", "pending"]
    records: list[Count] | None = Field(default=None, min_length=1)
    error_code: str | None = None
    where: dict[FieldName, str] | None = Field(default=None, min_length=1, max_length=16)
    all: bool = False
    only_pending: bool = Field(default=False, description="Skip pending records, and decide no doubt.")
    note: str | None = Field(default=None, max_length=2000)

    @model_validator(mode="after")
    def _selects_one_way(self) -> Self:
        if sum(way is not None for way in (self.records, self.error_code, self.where)) + self.all != 1:
            raise FieldError("records", "give exactly one of records, error_code, where and all")
        if self.only_pending and not (self.state == "failed" and (self.records or self.where)):
            raise FieldError("only_pending", "needs the state failed, and records or where")
        return self
