"""A database that may have forgotten commits, as the API shows it."""

from datetime import datetime
from operator import not_
from typing import Annotated, Literal

from pydantic import Field

from centercut_shared.contracts.base import Document, Model
from centercut_shared.contracts.problems import Conflict, ProblemCode

Reconciled = Annotated[
    bool,
    Field(
        description="After the database may have forgotten work: I have checked that this repeats none.",
        # So that a call has the digest that 0.1.0 stored under its Idempotency-Key.
        exclude_if=not_,
    ),
]


class NotReconciled(Conflict):
    def __init__(self, detail: str) -> None:
        super().__init__(ProblemCode.NOT_RECONCILED, detail, [{"field": "reconciled", "message": detail}])


class Loss(Model):
    noticed_at: datetime
    reason: str
    # Its last commit from before. What was done from then until `noticed_at` is to be checked.
    remembers_until: datetime | None
    # Null while new files and runs are held too.
    released_at: datetime | None
    released_by: str | None


class Hold(Model):
    # What has happened to the database, while it is undecided whether that has lost commits.
    checking: str | None = None
    # The latest, if there has been any.
    loss: Loss | None
    # The executions that need reconciling.
    executions: list[int]


class Release(Document):
    reconciled: Literal[True] = Field(description="No file or run that was forgotten will come in again.")
    note: str | None = Field(default=None, max_length=2000)
