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
    noticed_at: datetime = Field(description="When it was noticed.")
    reason: str = Field(description="What happened to the database.")
    remembers_until: datetime | None = Field(
        description="Its last commit from before. Check what was done from then until `noticed_at`."
    )
    released_at: datetime | None = Field(
        description="When new files and runs were let through again. It is null while they are held."
    )
    released_by: str | None = Field(description="Who let them through.")


class Hold(Model):
    checking: str | None = Field(
        default=None,
        description="What has happened to the database, while it is undecided whether that has lost commits.",
    )
    loss: Loss | None = Field(description="The latest loss, if there has been any.")
    executions: list[int] = Field(description="The executions that need reconciling.")


class Release(Document):
    reconciled: Literal[True] = Field(description="No file or run that was forgotten will come in again.")
    note: str | None = Field(default=None, max_length=2000, description="What was checked.")
