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
    execution_id: int = Field(description="The execution's id.")
    job_id: str = Field(description="The job's id.")
    acceptance_no: int = Field(description="The file's number among those of its job.")
    round_no: int = Field(description="The round's number. Round 1 covers the whole file.")
    processing_date: date = Field(description="The business day that the file is for.")
    state: Literal["pending", "failed", "in_doubt", "held", "accepted", "succeeded", "returned"] = Field(
        description="The state that these records are in now."
    )
    records: int = Field(description="How many they are.")
    amount: Amount | None = Field(description="Their sum.")
    currency: str | None = Field(description="The currency of the amounts, if the job names one.")
    first_records: list[int] = Field([], description="Where records are picked: the lowest seqs.")
    at_most: bool = Field(False, description="Fewer may be left by then, as in a round that is running.")
    condition: str | None = Field(None, description="For a job that only follows: what it waits for.")


class Follower(Model):
    target: str = Field(description="What would follow.")
    condition: str = Field(description="On what condition.")


class Preview(Model):
    items: list[Touched] = Field(description="The records that the call would touch.")
    batch_jobs: list[str] = Field(description="The targets that a run would launch, or its cancel end.")
    follows: list[Follower] = Field(description="Subsequent jobs, triggers, `on_failure`, later steps.")
    warnings: list[str] = Field(description="What the caller should know first.")
    etag: str = Field(description="As in the header. With it as If-Match, the call touches nothing else.")

    @property
    def records(self) -> int:
        return sum(item.records for item in self.items)
