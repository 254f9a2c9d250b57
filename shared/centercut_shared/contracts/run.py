"""A run, and the state of a trigger, as the API shows them."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field

from centercut_shared.contracts.base import Document, Model
from centercut_shared.contracts.chain import MAX_STEPS, Params, Target
from centercut_shared.contracts.execution import OutOfHours
from centercut_shared.contracts.loss import Reconciled
from centercut_shared.contracts.remedies import Remedy

RunStatus = Literal["running", "succeeded", "failed", "cancelled"]
StepStatus = Literal["pending", "running", "succeeded", "failed", "cancelled", "skipped"]
# `waiting` is a split whose join waits for its branches.
SplitStatus = Literal["pending", "waiting", "succeeded", "failed", "cancelled"]


class Part(Model):
    path: str
    # The path of the branch, split or `chain:` step that holds it; null at the top.
    parent: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None


class Attempt(Model):
    """One that did not succeed, and was followed by a resume."""

    attempt: int
    started_by: str | None
    status: RunStatus
    reason: str | None
    started_at: datetime
    ended_at: datetime | None
    exit_code: int | None
    http_status: int | None
    output_tail: str | None


class RunStep(Part):
    target: str
    name: str | None = None
    status: StepStatus
    reason: str | None = None
    # The step's own run, once it has begun.
    run_id: int | None = None
    attempt: int | None = None
    exit_code: int | None = None
    http_status: int | None = None
    # Null for viewers: it may hold record contents.
    output_tail: str | None = None
    execution_id: int | None = None
    earlier_attempts: list[Attempt] = Field(default=[])


class Branch(Part):
    status: StepStatus


class Split(Part):
    name: str | None
    status: SplitStatus
    branches: list[Branch]


class Run(Model):
    id: int
    target: str
    status: RunStatus
    reason: str | None
    remedies: list[Remedy] = Field(
        default=[], description="What a person can safely do about a failed run now."
    )
    params: dict[str, str]
    processing_date: date | None
    # `execution` follows an acceptance that something else started.
    origin: Literal["request", "chain", "trigger", "schedule", "subsequent", "execution"]
    started_by: str
    # The run of the chain that this run is a step of.
    parent_id: int | None
    attempt: int
    # Who began the present attempt, if it is not the first.
    resumed_by: str | None = None
    earlier_attempts: list[Attempt] = Field(default=[])
    started_at: datetime
    ended_at: datetime | None
    # In written order, with the steps of a chain inside right after its own step.
    steps: list[RunStep]
    splits: list[Split]


class Upstream(Model):
    target: str
    # `stale` began too early to count, and `used` has fired this trigger already.
    state: Literal["ready", "never_ran", "running", "failed", "cancelled", "stale", "used"]
    run_id: int | None


class TriggerState(Model):
    target: str
    # Only runs that began after this count.
    since: datetime
    waiting_for: list[str]
    after: list[Upstream]


class RunRequest(Document):
    target: Target
    params: Params = Field(default_factory=dict)
    processing_date: date | None = None
    reconciled: Reconciled = False
    out_of_hours: OutOfHours = False


class Resumption(Document):
    skip: list[Annotated[str, Field(max_length=2000)]] = Field(default_factory=list, max_length=MAX_STEPS)
    reconciled: Reconciled = False
