"""The figures of a round, an acceptance and a processing date."""

from datetime import date, datetime
from typing import Any, Literal

from centercut_shared.contracts.acceptance import Amount
from centercut_shared.contracts.base import Model, Page
from centercut_shared.contracts.execution import Counts
from centercut_shared.contracts.pace import Pace
from centercut_shared.contracts.statuses import Status


class Amounts(Model):
    """Decimal strings, since a JSON number is a float to most readers."""

    total: Amount
    pending: Amount
    succeeded: Amount
    failed: Amount
    in_doubt: Amount
    held: Amount


class Totals(Model):
    counts: Counts
    # Null when the job had no `amount_field` at registration.
    amounts: Amounts | None
    # Failed records, and records in doubt, by error code; the commonest first.
    errors: dict[str, int]
    in_doubt_errors: dict[str, int]


class NodeFigures(Model):
    threads: int
    succeeded: int = 0
    failed: int = 0
    in_doubt: int = 0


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


class AcceptanceTotals(Totals):
    job_id: str
    acceptance_no: int
    processing_date: date
    purged: bool
    currency: str | None = None
    # Of its failed records, those that a later acceptance has superseded.
    corrected: int = 0
    corrected_amount: Amount | None = None
    rounds: int
    # Of the latest round.
    execution_id: int
    status: Status


class CurrencyAmounts(Model):
    # Null for jobs that name none.
    currency: str | None
    amounts: Amounts
    cancelled: Amount | None = None


class DateTotals(Totals):
    """`amounts` is null where the currencies differ."""

    processing_date: date
    acceptances: int
    # Of the pending records, those whose acceptance was cancelled.
    cancelled: int = 0
    by_currency: list[CurrencyAmounts]


class TotalsPage(Page[AcceptanceTotals]):
    # For each date on this page: all its acceptances that match the filter, on whichever page.
    dates: list[DateTotals]


class Group(Model):
    state: Literal["failed", "in_doubt", "held"]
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
