"""The comparison of an acceptance with the online service's own statement."""

from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from centercut_shared.contracts.acceptance import Amount
from centercut_shared.contracts.base import ONE_NEEDS_NO_LIST, Document, FieldName, Model
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.reading import FileOptions, JobInput

Matches = Annotated[
    list[Annotated[str, StringConstraints(pattern=r"^[^=]{1,256}(=.{1,256})?$")]],
    Field(max_length=8),
    ONE_NEEDS_NO_LIST,
]
Values = Annotated[list[Annotated[str, Field(max_length=256)]], Field(max_length=64), ONE_NEEDS_NO_LIST]
# What a row can say of a payment. Each is also the option that lists the values which say so.
SAYINGS = ("posted", "refused", "returned", "waiting")


class StatementOptions(Document):
    """How to understand a statement: on one call, or once for all in a job's `statement`."""

    match: Matches = Field(
        [],
        description="Tells a record in the statement: FIELD, FIELD=COLUMN, or FIELD~COLUMN for a whole word "
        "within the column's text. FIELD may be captured:NAME. All of them must fit.",
    )
    amount: FieldName | Literal[""] | None = Field(
        None,
        description="Names the column of amounts. By default it is the one that is named like the job's "
        "amount field. With an empty name, amounts are not compared.",
    )
    amount_sign: Literal["positive", "negative"] | None = Field(
        None, description="Says how a posting is signed, beside its record. The opposite sign is a return."
    )
    amount_unit: Literal["major", "minor"] | None = Field(
        None, description="With minor, amounts are in the minor unit of the job's currency, such as cents."
    )
    status: FieldName | None = Field(None, description="Names the column that says what became of a payment.")
    posted: Values = Field([], description="These values of the status say that it was applied.")
    refused: Values = Field([], description="These values of the status say that it was never applied.")
    returned: Values = Field([], description="These values of the status say that it was taken back.")
    waiting: Values = Field([], description="These values of the status say that it has no result yet.")
    records_at: str | None = Field(
        None,
        pattern=r"^/.{0,1024}$",
        description="Points to the list of rows in a JSON statement, such as /data.",
    )

    @model_validator(mode="after")
    def _gives_each_value_one_meaning(self) -> Self:
        values = [
            each for saying in SAYINGS for each in {v.strip().casefold() for v in getattr(self, saying)}
        ]
        if twice := [value for value in values if values.count(value) > 1]:
            raise ValueError(f"the status {twice[0]!r} is in two lists")
        return self


class JobStatement(StatementOptions, JobInput):
    """A job's usual options for `reconcile`."""


class ReconcileOptions(StatementOptions, FileOptions):
    since: date | None = Field(None, description="The statement has nothing that was sent before this day.")
    until: date | None = Field(None, description="The statement has nothing that was sent after this day.")
    apply: bool = Field(False, description="Gives the records the states that the statement proves.")
    dry_run: bool = Field(False, description="Changes no record, and says what `apply` would settle.")
    keep: bool | None = Field(
        None, description="Keeps the findings with the acceptance. By default, all but a dry run's are kept."
    )
    limit: int = Field(1000, ge=0, le=20_000, description="The answer lists this many of each finding.")

    @model_validator(mode="after")
    def _has_a_day(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is after until")
        return self


class Finding(StrEnum):
    IN_DOUBT_LISTED = "in_doubt_listed"
    IN_DOUBT_NOT_LISTED = "in_doubt_not_listed"
    ACCEPTED_LISTED = "accepted_listed"
    ACCEPTED_NOT_LISTED = "accepted_not_listed"
    LISTED_REFUSED = "listed_refused"
    LISTED_RETURNED = "listed_returned"
    LISTED_WAITING = "listed_waiting"
    SUCCEEDED_NOT_LISTED = "succeeded_not_listed"
    SUCCEEDED_NOT_POSTED = "succeeded_not_posted"
    LISTED_NOT_SUCCEEDED = "listed_not_succeeded"
    LISTED_TWICE = "listed_twice"
    AMOUNT_DIFFERS = "amount_differs"
    UNKNOWN_STATUS = "unknown_status"
    CORRECTION_DIFFERS = "correction_differs"
    AMBIGUOUS = "ambiguous"
    NOT_IN_ACCEPTANCE = "not_in_acceptance"

    @property
    def words(self) -> str:
        return (_ALWAYS_COUNTED | _OF_LATER_RESULTS)[self]

    @property
    def is_always_counted(self) -> bool:
        return self in _ALWAYS_COUNTED


_ALWAYS_COUNTED = {
    Finding.IN_DOUBT_LISTED: "in doubt and listed",
    Finding.IN_DOUBT_NOT_LISTED: "in doubt and not listed",
    Finding.SUCCEEDED_NOT_LISTED: "succeeded but not listed",
    Finding.LISTED_NOT_SUCCEEDED: "listed but failed, returned or pending",
    Finding.LISTED_TWICE: "listed twice",
    Finding.AMOUNT_DIFFERS: "amounts that differ",
    Finding.AMBIGUOUS: "records that the match cannot tell apart",
    Finding.NOT_IN_ACCEPTANCE: "rows of no record in this acceptance",
}
_OF_LATER_RESULTS = {
    Finding.ACCEPTED_LISTED: "accepted and listed",
    Finding.ACCEPTED_NOT_LISTED: "accepted and not listed",
    Finding.LISTED_REFUSED: "listed as refused",
    Finding.LISTED_RETURNED: "listed as returned",
    Finding.LISTED_WAITING: "in doubt and listed as waiting",
    Finding.SUCCEEDED_NOT_POSTED: "succeeded but listed as refused or waiting",
    Finding.UNKNOWN_STATUS: "listed with a status that is in no list",
    Finding.CORRECTION_DIFFERS: "corrected, and the correction does not agree",
}


class Item(Model):
    """A record, or a row of the statement that has none."""

    match: dict[str, str] = Field(description="These are the values of the match, by the record's fields.")
    execution_id: int | None = Field(description="The record is in this round.")
    seq: int | None = Field(description="This is the record's number.")
    state: str | None = Field(description="The record had this state before `apply`.")
    amount: Amount | None = Field(description="This is the record's amount.")
    listed: int = Field(description="This many of the statement's rows match.")
    row: int | None = Field(description="This is the first of those rows, counting from 1 below the header.")
    listed_amount: Amount | None = Field(description="The statement has this amount.")
    listed_status: str | None = Field(None, description="The statement has this status.")
    settled_as: str | None = Field(None, description="`apply` has given the record this state.")


class Reconciliation(Model):
    agrees: bool = Field(description="After `apply`, nothing differs. Rows of no record do not count.")
    records: int = Field(description="The acceptance has this many records.")
    statement_rows: int = Field(description="The statement has this many rows.")
    amounts_compared: bool = Field(description="The statement has a column of amounts, which was compared.")
    nothing_matched: bool = Field(
        False, description="No row matches any record, so no record is reported as not listed."
    )
    opposite_signs: int = Field(
        0, description="This many rows have their record's opposite sign, and were not taken for returns."
    )
    settled: int = Field(description="This call has given this many records a new state.")
    settled_as: dict[str, int] = Field({}, description="These are the same records, by their new state.")
    shared_with: list[int] = Field(
        description="A row of an `ambiguous` record may be from one of these other acceptances of the job."
    )
    shared_with_erased: bool = Field(
        False, description="A row of an `ambiguous` record may be that of an erased record of the job."
    )
    counts: dict[Finding, int] = Field(
        description="These are whole counts. A finding about a later result is here only if it was found."
    )
    items: dict[Finding, list[Item]] = Field(description="These are the first of each finding.")
    made_at: datetime | None = Field(None, description="The findings were kept at this time.")
    made_by: str | None = Field(None, description="This caller made the comparison.")
    preview: Preview | None = Field(None, description="A dry run says here what `apply` would settle.")

    def warnings(self) -> list[str]:
        """What a reader must know to judge the findings."""
        others = ", ".join(map(str, self.shared_with))
        told = {
            "No row of the statement matches any record, so the match is probably wrong. If it is right, "
            "the statement has none of these records.": self.nothing_matched,
            "The statement's amounts have the opposite sign. If it writes postings that way, set the amount "
            "sign to negative.": self.opposite_signs,
            "Amounts were not compared.": not self.amounts_compared,
            f"Some rows may be about payments of acceptance {others}. Match by more fields or by the "
            "service's own id, or say on which days the statement's payments were sent.": self.shared_with,
            "Some rows may be postings of erased records, and so settle nothing. Match by the job's id, or "
            "look the ambiguous records up at the service.": self.shared_with_erased,
            "A correction is settled in its own acceptance. Reconcile that one too, with a statement that "
            "covers the day on which it was sent.": self.counts.get(Finding.CORRECTION_DIFFERS),
        }
        return [text for text, applies in told.items() if applies]
