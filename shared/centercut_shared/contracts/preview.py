"""What a call would touch, as its dry run answers."""

from datetime import date
from typing import Literal

from pydantic import Field

from centercut_shared.contracts.acceptance import Amount
from centercut_shared.contracts.base import Model

Effect = Literal["send", "recheck", "resolve", "skip", "reregister", "give_up"]


class Touched(Model):
    """The records of one round that are in one state."""

    effect: Effect = Field(description="`recheck` is a resend under the same key, or an inquiry.")
    execution_id: int
    job_id: str
    acceptance_no: int
    round_no: int
    processing_date: date
    state: Literal["pending", "failed", "in_doubt", "held", "accepted", "succeeded", "returned"]
    records: int
    amount: Amount | None
    currency: str | None
    first_records: list[int] = Field([], description="Where records are picked: the lowest seqs.")
    at_most: bool = Field(False, description="Fewer may be left by then, as in a round that is running.")
    condition: str | None = Field(None, description="For a job that only follows: what it waits for.")


class Follower(Model):
    target: str
    condition: str


class Preview(Model):
    items: list[Touched]
    batch_jobs: list[str] = Field(description="The targets that a run would launch, or its cancel end.")
    follows: list[Follower] = Field(description="Subsequent jobs, triggers, `on_failure`, later steps.")
    warnings: list[str]
    etag: str = Field(description="As in the header. With it as If-Match, the call touches nothing else.")

    @property
    def records(self) -> int:
        return sum(item.records for item in self.items)
