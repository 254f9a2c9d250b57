"""An execution as the API shows it, and what can be asked of one."""

from datetime import date, datetime
from enum import StrEnum
from operator import not_
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from centercut_shared.contracts.base import Count, Document, FieldName, JobId, Model
from centercut_shared.contracts.job import SKIPPED, NodeThreads, Rate, Threads
from centercut_shared.contracts.loss import Reconciled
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


class ReasonCode(StrEnum):
    """What a program can tell an execution's `reason` by."""

    # What a running execution waits for.
    WAITING_FOR_SERVICE = "waiting_for_service"
    WAITING_FOR_NODE = "waiting_for_node"
    WAITING_FOR_DATABASE = "waiting_for_database"
    WAITING_FOR_UPGRADE = "waiting_for_upgrade"
    TOO_FEW_OPEN_FILES = "too_few_open_files"

    # Why it stopped.
    TRIAL = "trial"
    ERROR = "error"
    IN_DOUBT = "in_doubt"
    UNCLEAR_REPLIES = "unclear_replies"
    SERVICE_UNAVAILABLE = "service_unavailable"
    UNAUTHORIZED = "unauthorized"
    MISCONFIGURED = "misconfigured"
    WRONG_ADDRESS = "wrong_address"
    WINDOW_CLOSED = "window_closed"
    OUT_OF_HOURS = "out_of_hours"
    DATABASE_REWOUND = "database_rewound"

    # Why the engine could not go on.
    NO_NODE = "no_node"
    NODE_CANNOT_CALL = "node_cannot_call"
    OUTCOME_REFUSED = "outcome_refused"
    INTERNAL_ERROR = "internal_error"

    CANCELLED = "cancelled"
    REJECTED = "rejected"
    # A reason that was stored without a code.
    OTHER = "other"


class Reason(NamedTuple):
    code: ReasonCode
    text: str


_AWAITS_STANDBY = Reason(
    ReasonCode.WAITING_FOR_DATABASE, "waiting for the database: commits wait for its synchronous standby"
)
_MAY_HAVE_BEEN_SENT = Reason(
    ReasonCode.DATABASE_REWOUND, "the database may have forgotten that its records were sent"
)


class Counts(Model):
    total: int
    pending: int
    succeeded: int
    failed: int
    in_doubt: int
    held: int
    accepted: int = Field(0, description="The service has taken these, and has not given their results yet.")
    returned: int = Field(0, description="These were applied, and then taken back.")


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
    reason_code: ReasonCode | str | None = Field(None, union_mode="left_to_right")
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
        fields["reason_code"] = (row["reason_code"] or ReasonCode.OTHER) if row["reason"] else None
        if fields.get("awaits_standby"):
            fields["reason_code"], fields["reason"] = _AWAITS_STANDBY
        elif fields.get("needs_reconciling") and not row["reason"]:
            fields["reason_code"], fields["reason"] = _MAY_HAVE_BEEN_SENT
        return cls.model_validate({**fields, "counts": fields, "max_rate": max_rate, "pace": pace})


OutOfHours = Annotated[
    bool,
    Field(
        description="Send although the job's calendar is closed, its cut-off has passed or the file's "
        "processing date has not come. It holds until the execution stops, and is audited.",
        # So that a call has the digest that the last release stored under its Idempotency-Key.
        exclude_if=not_,
    ),
]


class Resume(Document):
    stop_after: Count | None = None
    reconciled: Reconciled = False
    out_of_hours: OutOfHours = False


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
    start: bool = Field(
        default=False,
        description="Start the new round too. If it cannot be started, no round is made.",
        # So that a call has the digest that the last release stored under its Idempotency-Key.
        exclude_if=not_,
    )


class Resolution(Document):
    state: Literal["succeeded", "failed", "returned", "pending"]
    records: list[Count] | None = Field(default=None, min_length=1)
    error_code: str | None = None
    where: dict[FieldName, str] | None = Field(
        default=None,
        min_length=1,
        max_length=16,
        description="The records that have all of these values. A name is a field, or `captured:NAME`.",
    )
    all: bool = False
    only_pending: bool = Field(default=False, description="Skip pending records, and decide no doubt.")
    only_accepted: bool = Field(
        default=False, description="Settle accepted records, and no others. With `all`, settle all of them."
    )
    all_rounds: bool = Field(
        default=False, description="Look for the records in every round of this execution's acceptance."
    )
    result_code: str | None = Field(
        default=None,
        pattern=r"^[^\x00-\x1f]{1,100}$",
        description="The error code to give the records that become failed or returned, such as R01.",
    )
    note: str | None = Field(default=None, max_length=2000)

    @model_validator(mode="after")
    def _selects_one_way(self) -> Self:
        if sum(way is not None for way in (self.records, self.error_code, self.where)) + self.all != 1:
            raise FieldError("records", "give exactly one of records, error_code, where and all")
        if self.only_pending and not (self.state == "failed" and (self.records or self.where)):
            raise FieldError("only_pending", "needs the state failed, and records or where")
        if self.only_accepted and (self.state == "pending" or self.only_pending or self.error_code):
            raise FieldError("only_accepted", "cannot go with the state pending, only_pending or error_code")
        if self.state == "returned" and not (self.records or self.where):
            raise FieldError("state", "returned needs records or where")
        if self.result_code and (self.state not in ("failed", "returned") or self.result_code == SKIPPED):
            raise FieldError("result_code", f"needs the state failed or returned, and may not be {SKIPPED}")
        return self
