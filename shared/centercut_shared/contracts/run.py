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
    path: str = Field(
        description="Its place. `2.3.1` is the first step of the third branch of step 2, and `4/1` the "
        "first step of the chain that step 4 runs."
    )
    parent: str | None = Field(
        default=None, description="The path of the branch, split or chain that holds it."
    )
    started_at: datetime | None = Field(default=None, description="When it began.")
    ended_at: datetime | None = Field(default=None, description="When it ended.")


class Attempt(Model):
    """One that did not succeed, and was followed by a resume."""

    attempt: int = Field(description="The attempt's number. Each resume begins another.")
    started_by: str | None = Field(description="Who or what began it.")
    status: RunStatus = Field(description="Where it stands.")
    reason: str | None = Field(description="Why it failed, or what it waits for.")
    started_at: datetime = Field(description="When it began.")
    ended_at: datetime | None = Field(description="When it ended.")
    exit_code: int | None = Field(description="A script's or a container's exit code.")
    http_status: int | None = Field(description="The HTTP status of the answer.")
    output_tail: str | None = Field(
        description="The last 16 KiB of its output. It is null for viewers, since it may quote records."
    )


class RunStep(Part):
    target: str = Field(description="What is run: `job:ID`, `batch:ID` or `chain:ID`.")
    name: str | None = Field(default=None, description="Its label in the chain.")
    status: StepStatus = Field(description="Where it stands.")
    reason: str | None = Field(default=None, description="Why it failed, or what it waits for.")
    run_id: int | None = Field(default=None, description="The step's own run, once it has begun.")
    attempt: int | None = Field(default=None, description="The attempt's number. Each resume begins another.")
    exit_code: int | None = Field(default=None, description="A script's or a container's exit code.")
    http_status: int | None = Field(default=None, description="The HTTP status of the answer.")
    output_tail: str | None = Field(
        default=None,
        description="The last 16 KiB of its output. It is null for viewers, since it may quote records.",
    )
    execution_id: int | None = Field(default=None, description="For a job: the execution that it follows.")
    earlier_attempts: list[Attempt] = Field(
        default=[], description="The attempts that did not succeed, each followed by a resume."
    )


class Branch(Part):
    status: StepStatus = Field(description="Where it stands.")


class Split(Part):
    name: str | None = Field(description="Its label in the chain.")
    status: SplitStatus = Field(description="Where it stands.")
    branches: list[Branch] = Field(description="Its branches.")


class Run(Model):
    id: int = Field(description="The run's id.")
    target: str = Field(description="What is run: `job:ID`, `batch:ID` or `chain:ID`.")
    status: RunStatus = Field(description="Where it stands.")
    reason: str | None = Field(description="Why it failed, or what it waits for.")
    remedies: list[Remedy] = Field(
        default=[], description="What a person can safely do about a failed run now."
    )
    params: dict[str, str] = Field(description="Its parameters.")
    processing_date: date | None = Field(description="The business day that the file is for.")
    origin: Literal["request", "chain", "trigger", "schedule", "subsequent", "execution"] = Field(
        description="What started it. With `execution`, it follows a file that was started directly."
    )
    started_by: str = Field(description="Who or what began it.")
    parent_id: int | None = Field(description="The run of the chain that this run is a step of.")
    attempt: int = Field(description="The attempt's number. Each resume begins another.")
    resumed_by: str | None = Field(
        default=None, description="Who began the present attempt, if it is not the first."
    )
    earlier_attempts: list[Attempt] = Field(
        default=[], description="The attempts that did not succeed, each followed by a resume."
    )
    started_at: datetime = Field(description="When it began.")
    ended_at: datetime | None = Field(description="When it ended.")
    steps: list[RunStep] = Field(
        description="Its steps in written order. The steps of a chain inside come right after that "
        "chain's own."
    )
    splits: list[Split] = Field(description="Its splits. One is `waiting` while its join waits for a branch.")


class Upstream(Model):
    target: str = Field(description="One of the targets that the trigger waits for.")
    state: Literal["ready", "never_ran", "running", "failed", "cancelled", "stale", "used"] = Field(
        description="The state of its latest run. A `stale` one began too early to count, and a `used` "
        "one has fired this trigger already."
    )
    run_id: int | None = Field(description="That run.")


class TriggerState(Model):
    target: str = Field(description="What the trigger starts.")
    since: datetime = Field(description="Only runs that began after this count.")
    waiting_for: list[str] = Field(description="The targets that are not ready.")
    after: list[Upstream] = Field(description="The state of each target that it waits for.")


class RunRequest(Document):
    target: Target = Field(description="What to run: `job:ID`, `batch:ID` or `chain:ID`.")
    params: Params = Field(default_factory=dict)
    processing_date: date | None = Field(
        default=None, description="The date that its steps get. A job's step takes the file of that date."
    )
    reconciled: Reconciled = False
    out_of_hours: OutOfHours = False


class Resumption(Document):
    skip: list[Annotated[str, Field(max_length=2000)]] = Field(
        default_factory=list,
        max_length=MAX_STEPS,
        description="The paths of the steps to leave out: failed ones, or ones that are still to come.",
    )
    reconciled: Reconciled = False
