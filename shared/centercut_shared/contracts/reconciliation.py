"""The comparison of an acceptance with the online service's own statement."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from centercut_shared.contracts.acceptance import Amount
from centercut_shared.contracts.base import FieldName, Model
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.reading import FileOptions

Match = Annotated[str, StringConstraints(pattern=r"^[^=]{1,256}(=.{1,256})?$")]


class ReconcileOptions(FileOptions):
    match: list[Match] = Field(
        min_length=1,
        max_length=8,
        description="FIELD, or FIELD=COLUMN: what tells a record in the statement.",
    )
    amount: FieldName | None = Field(None, description="The statement's column of amounts, to compare.")
    since: date | None = Field(None, description="The statement has nothing that was sent before this day.")
    until: date | None = Field(None, description="The statement has nothing that was sent after this day.")
    apply: bool = Field(
        False,
        description="Set listed doubts to succeeded; and listed pending records, where the database forgot.",
    )
    dry_run: bool = Field(False, description="Change nothing, and say what `apply` would settle.")
    limit: int = Field(1000, ge=0, le=20_000, description="How many of each finding to list.")

    @model_validator(mode="after")
    def _has_a_day(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is after until")
        return self


class Finding(StrEnum):
    IN_DOUBT_LISTED = "in_doubt_listed"
    IN_DOUBT_NOT_LISTED = "in_doubt_not_listed"
    SUCCEEDED_NOT_LISTED = "succeeded_not_listed"
    LISTED_NOT_SUCCEEDED = "listed_not_succeeded"
    LISTED_TWICE = "listed_twice"
    AMOUNT_DIFFERS = "amount_differs"
    AMBIGUOUS = "ambiguous"
    NOT_IN_ACCEPTANCE = "not_in_acceptance"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Finding.IN_DOUBT_LISTED: "in doubt and listed",
    Finding.IN_DOUBT_NOT_LISTED: "in doubt and not listed",
    Finding.SUCCEEDED_NOT_LISTED: "succeeded but not listed",
    Finding.LISTED_NOT_SUCCEEDED: "listed but failed or pending",
    Finding.LISTED_TWICE: "listed twice",
    Finding.AMOUNT_DIFFERS: "amounts that differ",
    Finding.AMBIGUOUS: "records that the match cannot tell apart",
    Finding.NOT_IN_ACCEPTANCE: "rows of no record in this acceptance",
}


class Item(Model):
    """A record, or a row of the statement that has none."""

    # By the record's field names.
    match: dict[str, str]
    execution_id: int | None
    seq: int | None
    # Before `apply`.
    state: str | None
    amount: Amount | None
    # How many of the statement's rows match, and the first of them, counting from 1 below the header.
    listed: int
    row: int | None
    listed_amount: Amount | None


class Reconciliation(Model):
    # After `apply`. A statement may cover more than this acceptance, so rows of no record do not count.
    agrees: bool
    records: int
    statement_rows: int
    amounts_compared: bool
    # The records that this call set to succeeded.
    settled: int
    # The job's other acceptances that a row of an `ambiguous` record may be from.
    shared_with: list[int]
    counts: dict[Finding, int]
    items: dict[Finding, list[Item]]
    # Of a dry run.
    preview: Preview | None = None
