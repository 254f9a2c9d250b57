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

    total: Amount = Field(description="The amount of all records.")
    pending: Amount = Field(description="The amount that has not been sent yet.")
    succeeded: Amount = Field(description="The amount that the service has applied.")
    failed: Amount = Field(description="The amount that was refused, or could not be sent.")
    in_doubt: Amount = Field(description="The amount that may or may not have been applied.")
    held: Amount = Field(description="The amount that waits behind failed records.")
    accepted: Amount = Field(
        Decimal(0), description="The amount of the records whose results are not known yet."
    )
    returned: Amount = Field(Decimal(0), description="The amount that was applied, and then taken back.")


class Totals(Model):
    counts: Counts = Field(description="The records by state.")
    amounts: Amounts | None = Field(
        description="Their sums by state. It is null if the job had no amount field when the file was "
        "registered."
    )
    errors: dict[str, int] = Field(description="The failed records by error code, the commonest first.")
    in_doubt_errors: dict[str, int] = Field(description="The records in doubt by error code.")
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

    counts: PresentCounts = Field(description="The records by state.")
    amounts: PresentAmounts | None = Field(
        description="Their sums by state. It is null if the job had no amount field when the file was "
        "registered."
    )
    open_failures: int = Field(
        0, description="The failed, held and returned records that no later acceptance has taken over."
    )
    open_amount: Amount | None = Field(None, description="The amount of the open failures.")
    corrected: int = Field(0, description="The records that a later acceptance has superseded.")
    corrected_amount: Amount | None = Field(None, description="Their amount as it first stood.")
    open_corrections: int = Field(
        0, description="Those of them whose correction has not succeeded, and was not skipped or cancelled."
    )


class NodeFigures(Model):
    threads: int = Field(description="The threads that it has now.")
    succeeded: int = Field(default=0, description="The records that it sent, and that succeeded.")
    failed: int = Field(default=0, description="The records that it sent, and that failed.")
    in_doubt: int = Field(default=0, description="The records that it sent, and that are in doubt.")
    accepted: int = Field(0, description="The records that it sent, and whose results are not known yet.")
    returned: int = Field(0, description="The records that it sent, and that were taken back.")


class Latency(Model):
    mean: float | None = Field(description="The mean time.")
    max: float | None = Field(description="The longest time.")


class Result(Totals):
    execution_id: int = Field(description="The execution's id.")
    job_id: str = Field(description="The job's id.")
    processing_date: date = Field(description="The business day that the file is for.")
    acceptance_no: int = Field(description="The file's number among those of its job.")
    round_no: int = Field(description="The round's number. Round 1 covers the whole file.")
    status: Status = Field(description="Where the round stands.")
    nodes: dict[str, NodeFigures] = Field(description="What each node has sent.")
    per_second: float = Field(
        description="Records a second: in the last ten seconds while it runs, and on average afterwards."
    )
    eta_s: float | None = Field(description="The seconds that it still needs at its present rate.")
    forecast: datetime | None = Field(default=None, description="When it will end at its present rate.")
    deadline: datetime | None = Field(default=None, description="By when its job wants it to have ended.")
    latency_ms: Latency = Field(description="How long calls to the online service take, in milliseconds.")
    pace: Pace = Field(default=Pace(), description="How fast it is sending, and what limits that.")


class Point(Model):
    at: datetime = Field(description="The moment.")
    done: int = Field(description="The records that had an outcome by then.")
    per_second: float = Field(description="The rate since the point before.")
    limited_by: str | None = Field(default=None, description="What limited that rate.")


class Throughput(Model):
    points: list[Point] = Field(description="At most 120 evenly spaced moments.")


class AcceptanceTotals(PresentTotals):
    job_id: str = Field(description="The job's id.")
    acceptance_no: int = Field(description="The file's number among those of its job.")
    processing_date: date = Field(description="The business day that the file is for.")
    purged: bool = Field(description="Whether its records have been deleted. Its totals stay.")
    currency: str | None = Field(
        default=None, description="The currency of the amounts, if the job names one."
    )
    corrected_in: list[int] = Field(
        [], description="The acceptances that have corrected some of its records."
    )
    rounds: int = Field(description="How many rounds it has had.")
    execution_id: int = Field(description="The execution of its latest round.")
    status: Status = Field(description="That round's status.")


class CurrencyAmounts(Model):
    currency: str | None = Field(description="The currency of the amounts, if the job names one.")
    amounts: PresentAmounts = Field(description="The sums in this currency.")
    cancelled: Amount | None = Field(
        default=None, description="The amount that was cancelled before it was sent."
    )


class DateTotals(PresentTotals):
    """A record and its correction count once. `amounts` is null where the currencies differ."""

    processing_date: date = Field(description="The business day that the file is for.")
    acceptances: int = Field(description="How many files the date has.")
    cancelled: int = Field(0, description="The same as in `counts`.")
    by_currency: list[CurrencyAmounts] = Field(
        description="The sums for each currency. They are never added over currencies."
    )


class TotalsPage(Page[AcceptanceTotals]):
    dates: list[DateTotals] = Field(
        description="For each date on this page, the totals of all its files that match the filter."
    )


class Group(Model):
    state: Literal["failed", "returned", "in_doubt", "held"] = Field(
        description="The state of these records."
    )
    error_code: str | None = Field(description="Their error code.")
    moved: bool = Field(description="Whether they have gone into a later round.")
    corrected: bool = Field(description="Whether a later acceptance has superseded them.")
    records: int = Field(description="How many they are.")
    amount: Amount | None = Field(description="Their sum.")


class Breakdown(Model):
    items: list[Group] = Field(description="The groups.")


class ExportedRecord(Model):
    """A line of an export."""

    seq: int = Field(description="The record's place in its file, from 1.")
    state: str = Field(description="The record's state.")
    error_code: str | None = Field(description="Why it did not succeed.")
    http_status: int | None = Field(description="The HTTP status of the answer.")
    node: str | None = Field(description="The node that made the call.")
    record: dict[str, Any] = Field(description="The record as it was registered, digit for digit.")
    response: str | None = Field(description="The reply as text, cut at 4 KiB.")
    round_no: int = Field(description="The round that this line is from.")
    moved: bool = Field(description="Whether the record has gone into a later round.")
    at: datetime | None = Field(description="When its outcome was stored.")
    notes: list[dict[str, Any]] = Field(
        description="What was learnt or decided afterwards, the oldest first."
    )
    captured: dict[str, Any] = Field(
        description="The values that the service's `capture` kept from the reply."
    )
    corrected_in: int | None = Field(description="The acceptance that has superseded it.")


class Search(Document):
    job_id: JobId = Field(description="The job's id.")
    field: FieldName = Field(description="The field to look in, or `captured:NAME`.")
    value: str = Field(max_length=2000, description="The whole value, as an export shows it.")
    processing_date: Day | None = Field(default=None, description="Look only in the files of this date.")
    acceptance_no: int | None = Field(None, ge=1, le=MAX_INT, description="Look only in this file.")
    order: Literal["oldest", "newest"] = Field("oldest", description="Which acceptance comes first.")
    cursor: int = Field(0, ge=0, lt=2**63, description="`next` of the page before.")
    limit: int = Field(100, ge=1, le=1000, description="Records. Each has a line for every round it was in.")


class FoundLine(ExportedRecord):
    acceptance_no: int = Field(description="The record's acceptance.")
    processing_date: date = Field(description="That acceptance's processing date.")
    execution_id: int = Field(description="The round that this line is about.")
    withdrawn: bool = Field(
        default=False,
        description="Whether it is a correction whose file was cancelled before it was applied. "
        "The payment then has the state of its original.",
    )


class Found(Page[FoundLine]):
    cut_short: bool = Field(
        description="The search has reached its bound. `next` goes on from there, though this page may be "
        "short or empty."
    )
    purged_acceptances: int = Field(
        description="How many files could not be searched, because they were purged."
    )
    as_number: bool = Field(
        False,
        description="No record had the very text, so the values were compared as numbers: "
        "without leading zeros, trailing decimal zeros or commas between thousands.",
    )


class Story(Model):
    """All that has happened to one record."""

    state: PresentState = Field(description="Its present state, over all its rounds and corrections.")
    error_code: str | None = Field(description="The error code that goes with that state.")
    lines: list[FoundLine] = Field(
        description="Each round of the record, of those that it corrects and of those that correct it, by "
        "acceptance and round. A line has the outcome, reply and notes of that round alone."
    )
