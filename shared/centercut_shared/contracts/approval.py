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
    note: str = Field(min_length=1, max_length=2000)


class Approval(Model):
    state: ApprovalState = Field(description="`void`: the destination has changed since it was approved.")
    registered_by: str | None
    decided_by: str | None
    decided_at: datetime | None


class SampleRecord(Model):
    seq: int
    amount: Amount | None
    record: str = Field(description="JSON, as text, so that each number keeps its digits.")


class Review(Model):
    """What an approver looks at."""

    acceptance: Acceptance
    approval: Approval
    refusal: str | None = Field(description="Why this caller may not approve it.")
    first_records: list[SampleRecord]
    largest_records: list[SampleRecord]
    earlier: list[Acceptance] = Field(description="The job's last files that are not cancelled.")
    destination: dict[str, Any]
    destination_digest: str
    first_requests: list[RequestPreview]


def change_in_percent(now: Decimal | int | None, earlier: Decimal | int | None) -> str | None:
    if now is None or not earlier:
        return None
    return f"{100 * (Decimal(now) - earlier) / abs(Decimal(earlier)):+,.1f}%"
