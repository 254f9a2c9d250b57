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
    AWAITING_RESULTS = "awaiting_results"
    PROCESSING_COMPLETED = "processing_completed"
    PROCESSING_ERROR = "processing_error"
    ABNORMAL_TERMINATION = "abnormal_termination"
    CANCELLED = "cancelled"
    """A person cancelled it."""


class Cause(StrEnum):
    REQUESTED = "requested"
    TRIAL = "trial"
    """A trial has sent its records. A resume sends the rest."""
    ERROR = "error"
    """Failures passed the job's threshold, or the job stops at its first failure."""
    IN_DOUBT = "in_doubt"
    """Only records that wait behind doubts are left. Resolve the doubts, then resume."""
    SERVICE_UNAVAILABLE = "service_unavailable"
    """The service was down for longer than `patience_s`."""
    UNAUTHORIZED = "unauthorized"
    """The service refuses the credentials."""
    MISCONFIGURED = "misconfigured"
    """The service's definition cannot work as it is, for example because a secret is missing."""
    WINDOW_CLOSED = "window_closed"
    """The job's automatic window has closed. It goes on in the next one."""
    DATABASE_REWOUND = "database_rewound"
    """The database may have lost commits. Reconcile before you resume."""


ACTIVE = frozenset({Status.RUNNING, Status.STOPPING})
# It goes on by itself: whoever waits for its end must wait longer.
UNDER_WAY = ACTIVE | {Status.AWAITING_RESULTS}
RESUMABLE = frozenset({Status.STOPPED, Status.ABNORMAL_TERMINATION})
ENDED = frozenset({Status.PROCESSING_COMPLETED, Status.PROCESSING_ERROR})


class ReasonCode(StrEnum):
    """What a program can tell an execution's `reason` by."""

    # What a running execution waits for.
    WAITING_FOR_SERVICE = "waiting_for_service"
    """The service is down or has asked for a pause. The execution goes on by itself."""
    LONG_WAIT = "long_wait"
    """The service has asked for a pause that is longer than `patience_s`. The reason says until when."""
    WAITING_FOR_RATE = "waiting_for_rate"
    """`max_rate` allows no call for over a minute. The reason says until when."""
    WAITING_FOR_NODE = "waiting_for_node"
    """No node is ready to send."""
    WAITING_FOR_DATABASE = "waiting_for_database"
    """The database cannot be reached, is full, or waits for its standby."""
    WAITING_FOR_UPGRADE = "waiting_for_upgrade"
    """A newer release started it, and no replica of that release is running."""
    TOO_FEW_OPEN_FILES = "too_few_open_files"
    """A node's limit on open files allows fewer threads than the job asks for."""

    # Why it stopped.
    TRIAL = "trial"
    """A trial has sent its records. A resume sends the rest."""
    ERROR = "error"
    """Failures passed the job's threshold, or the job stops at its first failure."""
    IN_DOUBT = "in_doubt"
    """Only records that wait behind doubts are left. Resolve the doubts, then resume."""
    UNCLEAR_REPLIES = "unclear_replies"
    """No rule says what the service's replies mean. Add one, then resume."""
    SERVICE_UNAVAILABLE = "service_unavailable"
    """The service was down for longer than `patience_s`."""
    UNAUTHORIZED = "unauthorized"
    """The service refuses the credentials."""
    MISCONFIGURED = "misconfigured"
    """The service's definition cannot work as it is, for example because a secret is missing."""
    WRONG_ADDRESS = "wrong_address"
    """Call after call got a refusal with no result code, as from a wrong address."""
    SAME_REFUSAL = "same_refusal"
    """Call after call got the same refusal, as when a quota is spent."""
    WINDOW_CLOSED = "window_closed"
    """The job's automatic window has closed. It goes on in the next one."""
    OUT_OF_HOURS = "out_of_hours"
    """The day is closed, or the cut-off has passed. It goes on when the job may send again."""
    DATABASE_REWOUND = "database_rewound"
    """The database may have lost commits. Reconcile before you resume."""

    # Why the engine could not go on.
    NO_NODE = "no_node"
    """None of the nodes that the job names can work."""
    NODE_CANNOT_CALL = "node_cannot_call"
    """A node could not make its calls. The reason says why."""
    OUTCOME_REFUSED = "outcome_refused"
    """The database refused to store a record's outcome. The reason says why."""
    INTERNAL_ERROR = "internal_error"
    """centercut met the same error again and again. See main-service's log."""

    CANCELLED = "cancelled"
    """A person cancelled it."""
    REJECTED = "rejected"
    """An approver rejected its file."""
    OTHER = "other"
    """The reason was stored without a code."""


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
    total: int = Field(description="All records.")
    pending: int = Field(description="These have not been sent yet.")
    succeeded: int = Field(description="The service has said that these are done.")
    failed: int = Field(description="The service has refused these, or they could not be sent.")
    in_doubt: int = Field(description="These may or may not have been applied.")
    held: int = Field(description="These wait behind a failed record of their key.")
    accepted: int = Field(0, description="The service has taken these, and has not given their results yet.")
    returned: int = Field(0, description="These were applied, and then taken back.")


class Execution(Model):
    id: int = Field(description="The execution's id.")
    job_id: str = Field(description="The job's id.")
    processing_date: date = Field(description="The business day that the file is for.")
    acceptance_no: int = Field(description="The file's number among those of its job.")
    round_no: int = Field(description="The round's number. Round 1 covers the whole file.")
    status: Status = Field(description="Where the round stands.")
    # Text, where the next release has set a cause that this one does not know.
    cause: Cause | str | None = Field(union_mode="left_to_right", description="Why it has stopped.")
    reason: str | None = Field(description="What it waits for, or why it has stopped, in words.")
    reason_code: ReasonCode | str | None = Field(
        None, union_mode="left_to_right", description="The same as a code, for programs."
    )
    remedies: list[Remedy] = Field(default=[], description="What a person can safely do about it now.")
    needs_reconciling: bool = Field(
        default=False,
        description="The database may have forgotten what it sent, so a start or resume needs `reconciled`.",
    )
    threads: dict[str, int] = Field(description="Its threads on each node.")
    max_rate: float | None = Field(description="The most calls that it may make in a second.")
    pace: Pace = Field(default=Pace(), description="How fast it is sending, and what limits that.")
    counts: Counts = Field(description="This round's records by state.")
    started_at: datetime | None = Field(description="When it began.")
    ended_at: datetime | None = Field(description="When it ended.")
    registered_automatically: bool = Field(description="Whether centercut made this round by itself.")
    next_round_at: datetime | None = Field(
        description="When its failures will be re-registered automatically, if that is still to come."
    )
    subsequent_run_id: int | None = Field(
        description="The run of the subsequent job that its end has started."
    )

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
    stop_after: Count | None = Field(
        default=None, description="Send only this many records, as a trial, and then stop."
    )
    reconciled: Reconciled = False
    out_of_hours: OutOfHours = False


class Start(Resume):
    job_id: JobId = Field(description="The job's id.")
    acceptance_no: Count | None = Field(
        default=None, description="Which file to start, if several are waiting."
    )
    processing_date: date | None = Field(default=None, description="Start the file of this date.")
    round_no: Count | None = Field(
        default=None, description="Start only if the waiting round has this number."
    )


class OfDate(Document):
    processing_date: date | None = Field(default=None, description="Touch only the executions of this date.")


class Affected(Model):
    items: list[Execution] = Field(default=[], description="The executions that were stopped or resumed.")
    skipped: dict[int, str] = Field(
        default={}, description="For each execution that was left as it was, the reason."
    )


class Tuning(Document):
    threads: Threads | None = Field(default=None, description="The most calls in flight.")
    node_threads: NodeThreads | None = Field(
        default=None, description="With manual assignment, the threads of each node."
    )
    max_rate: Rate | None = Field(
        default=None, description="The most calls a second. An explicit null lifts the limit."
    )


class Reregistration(Document):
    error_codes: list[str] | None = Field(
        default=None,
        min_length=1,
        description="Take only the failures with these codes. By default, all failures are taken.",
    )
    records: list[Count] | None = Field(
        default=None, min_length=1, description="Take only the records with these numbers."
    )
    out_of_order: bool = Field(
        default=False, description="Take a record although later records of its key have been sent."
    )
    all_rounds: bool = Field(
        default=False,
        description="Take the failures of every round of this execution's acceptance, into one new round.",
        exclude_if=not_,
    )
    start: bool = Field(
        default=False,
        description="Start the new round too. If it cannot be started, no round is made.",
        # So that a call has the digest that the last release stored under its Idempotency-Key.
        exclude_if=not_,
    )


class Resolution(Document):
    state: Literal["succeeded", "failed", "returned", "pending"] = Field(
        description="What became of the records. A doubt that is set to pending is sent again, and a "
        "pending record that is set to failed is skipped."
    )
    records: list[Count] | None = Field(
        default=None, min_length=1, description="The records with these numbers."
    )
    error_code: str | None = Field(default=None, description="The doubts with this code.")
    where: dict[FieldName, str] | None = Field(
        default=None,
        min_length=1,
        max_length=16,
        description="The records that have all of these values. A name is a field, or `captured:NAME`.",
    )
    all: bool = Field(default=False, description="Every record in doubt.")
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
    note: str | None = Field(default=None, max_length=2000, description="Why. It is kept with each record.")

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
