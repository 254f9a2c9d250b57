"""What a person can do next, as data. The server works it out; the CLI and Web Admin only present it."""

from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field


class Action(StrEnum):
    """The call that a remedy makes."""

    REGISTER = "register"  # POST /jobs/{job_id}/acceptances?...
    APPROVE = "approve"  # POST /jobs/{job_id}/acceptances/{acceptance_no}/approve
    RECONCILE = "reconcile"  # POST /jobs/{job_id}/acceptances/{acceptance_no}/reconcile
    START = "start"  # POST /executions
    RESUME = "resume"  # POST /executions/{execution_id}/resume
    REREGISTER = "reregister"  # POST /executions/{execution_id}/reregister
    CANCEL = "cancel"  # POST /executions/{execution_id}/cancel
    RESUME_RUN = "resume_run"  # POST /runs/{run_id}/resume


class Need(StrEnum):
    """What a person must supply before a remedy's call can be made."""

    FILE = "file"  # The file that was just refused, as the body.
    STATEMENT = "statement"  # The service's own list of postings, as the body.
    MATCH = "match"  # The fields that tell a record in that statement, as the parameter `match`.
    TOTALS = "totals"  # The count and the sum, from the approver's own source.


class Remedy(BaseModel):
    """A call that would be accepted now, and is safe with no further knowledge."""

    action: Action | str = Field(
        union_mode="left_to_right", description="Which call it is. A newer release may add others."
    )
    text: str = Field(description="What it does, in words that suit a button and a command alike.")
    method: str = Field(description="The call's HTTP method.")
    path: str = Field(description="The call's path, with its query.")
    body: dict[str, Any] | None = Field(None, description="The call's JSON body, if it has one.")
    needs: list[Need | str] = Field([], description="What a person must supply first.")
    job_id: str | None = Field(None, description="The job that it acts on.")
    acceptance_no: int | None = Field(None, description="The acceptance that it acts on.")
    execution_id: int | None = Field(None, description="The round that it acts on.")
    run_id: int | None = Field(None, description="The run that it acts on.")


class Hindrance(BaseModel):
    """The refusal that a call would get now."""

    code: str = Field(description="The refusal's code.")
    detail: str = Field(description="The same in words.")


class NextSteps(BaseModel):
    """What a person can do about an acceptance now, over all its rounds."""

    remedies: list[Remedy] = Field(description="The safe steps, those of the latest round first.")
    against_sending: Hindrance | None = Field(
        description="Why the latest round, if it waits, would not be started or resumed. What a person can "
        "lift, with `reconciled` or `out_of_hours`, is named only if nothing else is in the way."
    )
    against_new_round: Hindrance | None = Field(description="Why no failure can be re-registered.")
    failures: int = Field(description="The failed records that a re-registration of all rounds would take.")
    threads: int = Field(description="The threads that the latest round has, or would be resumed with.")
    node_threads: dict[str, int] = Field(description="The same for each node, with manual assignment.")
    max_rate: float | None = Field(description="The rate limit that it has, or would be resumed with.")
    trial_ends_at: int | None = Field(description="In a trial, it stops once it has sent this many records.")
