"""An execution, as the API shows it."""

from datetime import date, datetime
from typing import Self

from asyncpg import Record
from pydantic import BaseModel

from centercut_shared.statuses import Cause, Status


class Counts(BaseModel):
    total: int
    pending: int
    succeeded: int
    failed: int
    in_doubt: int
    held: int


class Execution(BaseModel):
    id: int
    job_id: str
    processing_date: date
    acceptance_no: int
    round_no: int
    status: Status
    cause: Cause | None
    reason: str | None
    threads: dict[str, int]
    max_rate: float | None
    counts: Counts
    started_at: datetime | None
    ended_at: datetime | None
    registered_automatically: bool
    # When its failures will be re-registered automatically, if that is still to come.
    next_round_at: datetime | None
    subsequent_run_id: int | None

    @classmethod
    def from_row(cls, row: Record) -> Self:
        """From a row of the view `execution_views`."""
        fields = dict(row)
        max_rate = row["plan"] and row["plan"]["job"]["max_rate"]
        return cls.model_validate({**fields, "counts": fields, "max_rate": max_rate})
