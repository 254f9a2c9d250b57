"""A second person's approval of a file."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from centercut_shared.contracts.acceptance import Acceptance, Amount, RequestPreview
from centercut_shared.contracts.base import MAX_INT, Document, Model

ApprovalState = Literal["not_needed", "awaiting", "approved", "void", "rejected"]


class Approving(Document):
    records: int = Field(ge=0, le=MAX_INT, description="From the approver's own source.")
    amount: Decimal | None = Field(None, description="Required if the file has amounts.")
    destination_digest: str | None = Field(None, description="A review's: 409 if it has changed since.")


class Rejecting(Document):
    note: str = Field(
        min_length=1, max_length=2000, description="Why. It is kept with the file until its purge."
    )


class Approved(Model):
    records: int = Field(description="The count that the approver vouched for.")
    amount: Amount | None = Field(description="The sum that the approver vouched for.")
    destination: dict[str, Any] = Field(description="Where it was to go. Possible credentials are hidden.")


class DestinationChange(Model):
    at: datetime = Field(description="When the job or its online service was changed.")
    author: str = Field(description="Who made the change. They may not approve the file.")
    fields: list[str] = Field(description="The names of what was changed, such as `header X-Branch`.")


class Approval(Model):
    state: ApprovalState = Field(description="`void`: the destination has changed since it was approved.")
    registered_by: str | None = Field(description="Who registered the file.")
    decided_by: str | None = Field(description="Who approved or rejected it.")
    decided_at: datetime | None = Field(description="When that was.")
    approved: Approved | None = Field(None, description="What was last approved, if anything.")
    changes: list[DestinationChange] = Field(
        [], description="While it waits: the changes of its destination since it was registered or approved."
    )
    note: str | None = Field(None, description="Why it was rejected. A viewer gets null.")


class SampleRecord(Model):
    seq: int = Field(description="The record's number.")
    amount: Amount | None = Field(description="Its amount.")
    record: str = Field(description="JSON, as text, so that each number keeps its digits.")


class Review(Model):
    """What an approver looks at."""

    acceptance: Acceptance = Field(description="The file, with its count and sum.")
    approval: Approval = Field(description="Where its approval stands.")
    refusal: str | None = Field(description="Why this caller may not approve it.")
    first_records: list[SampleRecord] = Field(description="Its first records.")
    largest_records: list[SampleRecord] = Field(description="Its records with the largest amounts.")
    earlier: list[Acceptance] = Field(description="The job's last files that are not cancelled.")
    destination: dict[str, Any] = Field(description="Where it will go or, once finished, was approved to go.")
    destination_digest: str = Field(
        description="Send this with the approval, to approve only the destination that you saw."
    )
    first_requests: list[RequestPreview] = Field(
        description="The first records' requests, with secrets hidden."
    )


def change_in_percent(now: Decimal | int | None, earlier: Decimal | int | None) -> str | None:
    if now is None or not earlier:
        return None
    return f"{100 * (Decimal(now) - earlier) / abs(Decimal(earlier)):+,.1f}%"
