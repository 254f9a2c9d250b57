"""The figures of a round, an acceptance and a processing date, and the search for records."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, get_args

from pydantic import Field

from centercut_shared.contracts.acceptance import Amount, Day
from centercut_shared.contracts.base import MAX_INT, Document, FieldName, JobId, Model, Page
from centercut_shared.contracts.execution import Counts, Status
from centercut_shared.contracts.pace import Pace

PresentState = Literal[
    "pending", "succeeded", "accepted", "failed", "returned", "in_doubt", "held", "skipped", "cancelled"
]
PRESENT_STATES: tuple[PresentState, ...] = get_args(PresentState)
# A person must re-register these, correct them or give them up.
OPEN_STATES = ("failed", "held", "returned")


class Amounts(Model):
    """Decimal strings, since a JSON number is a float to most readers."""

    total: Amount
    pending: Amount
    succeeded: Amount
    failed: Amount
    in_doubt: Amount
    held: Amount
    accepted: Amount = Field(
        Decimal(0), description="The amount of the records whose results are not known yet."
    )
    returned: Amount = Field(Decimal(0), description="The amount that was applied, and then taken back.")


class Totals(Model):
    counts: Counts
    # Null when the job had no `amount_field` at registration.
    amounts: Amounts | None
    # Failed records, and records in doubt, by error code; the commonest first.
    errors: dict[str, int]
    in_doubt_errors: dict[str, int]
    returned_errors: dict[str, int] = Field({}, description="The returned records by error code.")


class PresentCounts(Counts):
    skipped: int = Field(0, description="An operator took these out. They are no failures.")
    cancelled: int = Field(0, description="Their acceptance was cancelled before they were sent.")

    @property
    def unpaid(self) -> int:
        """The records that keep an acceptance from counting as a success."""
        return self.total - self.succeeded - self.accepted - self.skipped


class PresentAmounts(Amounts):
    skipped: Amount = Field(Decimal(0), description="The amount that an operator took out.")
    cancelled: Amount = Field(Decimal(0), description="The amount that was cancelled before it was sent.")
    adjusted: Amount = Field(
        Decimal(0),
        description="What corrections have changed. The states add up to `total` and this together.",
    )


class PresentTotals(Totals):
    """Each record once, in its present state over all its rounds and corrections."""

    counts: PresentCounts
    amounts: PresentAmounts | None
    open_failures: int = Field(
        0, description="The failed, held and returned records that no later acceptance has taken over."
    )
    open_amount: Amount | None = Field(None, description="The amount of the open failures.")
    corrected: int = Field(0, description="The records that a later acceptance has superseded.")
    corrected_amount: Amount | None = Field(None, description="Their amount as it first stood.")


class NodeFigures(Model):
    threads: int
    succeeded: int = 0
    failed: int = 0
    in_doubt: int = 0
    accepted: int = Field(0, description="The records that it sent, and whose results are not known yet.")
    returned: int = Field(0, description="The records that it sent, and that were taken back.")


class Latency(Model):
    mean: float | None
    max: float | None


class Result(Totals):
    execution_id: int
    job_id: str
    processing_date: date
    acceptance_no: int
    round_no: int
    status: Status
    nodes: dict[str, NodeFigures]
    per_second: float
    eta_s: float | None
    # When it will end at its present rate, and by when its job wants that.
    forecast: datetime | None = None
    deadline: datetime | None = None
    latency_ms: Latency
    pace: Pace = Pace()


class Point(Model):
    at: datetime
    done: int
    # Since the point before.
    per_second: float
    limited_by: str | None = None


class Throughput(Model):
    points: list[Point]


class AcceptanceTotals(PresentTotals):
    job_id: str
    acceptance_no: int
    processing_date: date
    purged: bool
    currency: str | None = None
    rounds: int
    # Of the latest round.
    execution_id: int
    status: Status


class CurrencyAmounts(Model):
    # Null for jobs that name none.
    currency: str | None
    amounts: PresentAmounts
    cancelled: Amount | None = None


class DateTotals(PresentTotals):
    """A record and its correction count once. `amounts` is null where the currencies differ."""

    processing_date: date
    acceptances: int
    cancelled: int = Field(0, description="The same as in `counts`.")
    by_currency: list[CurrencyAmounts]


class TotalsPage(Page[AcceptanceTotals]):
    # For each date on this page: all its acceptances that match the filter, on whichever page.
    dates: list[DateTotals]


class Group(Model):
    state: Literal["failed", "returned", "in_doubt", "held"]
    error_code: str | None
    # Re-registered into a later round.
    moved: bool
    # Superseded by a later acceptance.
    corrected: bool
    records: int
    amount: Amount | None


class Breakdown(Model):
    items: list[Group]


class ExportedRecord(Model):
    """A line of an export."""

    seq: int
    state: str
    error_code: str | None
    http_status: int | None
    node: str | None
    record: dict[str, Any]
    response: str | None
    round_no: int
    moved: bool
    at: datetime | None
    notes: list[dict[str, Any]]
    captured: dict[str, Any]
    # The acceptance that has superseded it.
    corrected_in: int | None


class Search(Document):
    job_id: JobId
    field: FieldName
    value: str = Field(max_length=2000, description="The whole value, as an export shows it.")
    processing_date: Day | None = None
    acceptance_no: int | None = Field(None, ge=1, le=MAX_INT)
    order: Literal["oldest", "newest"] = Field("oldest", description="Which acceptance comes first.")
    cursor: int = Field(0, ge=0, lt=2**63, description="`next` of the page before.")
    limit: int = Field(100, ge=1, le=1000, description="Records. Each has a line for every round it was in.")


class FoundLine(ExportedRecord):
    acceptance_no: int
    processing_date: date
    execution_id: int


class Found(Page[FoundLine]):
    # The scan reached its bound: `next` goes on from there, though this page may be short or empty.
    cut_short: bool
    # Those that the search would have covered, had they not been purged.
    purged_acceptances: int
