"""The options of an upload, and acceptances as the API shows them."""

from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer

from centercut_shared.contracts.base import Model
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.reading import Columns, FileOptions
from centercut_shared.contracts.remedies import Remedy


class RequestPreview(Model):
    """Secrets stay `${CENTERCUT_SECRET_NAME}`, and the idempotency key is a sample."""

    seq: int = Field(description="The record's place in its file, from 1.")
    records: int = Field(default=1, description="How many records it carries. `seq` is the first of them.")
    method: str = Field(description="The HTTP method.")
    url: str | None = Field(default=None, description="The URL.")
    headers: dict[str, str] = Field(default={}, description="The headers.")
    body: str | None = Field(default=None, description="The body, as text.")
    fault: str | None = Field(
        default=None, description="Why no request can be made of the record, which would then fail unsent."
    )

    def lines(self) -> list[str]:
        if self.fault:
            return [f"Record {self.seq} would fail unsent. {self.fault}"]
        headers = [f"{name}: {value}" for name, value in self.headers.items()]
        return [f"{self.method} {self.url}", *headers, *(["", *self.body.splitlines()] if self.body else [])]


Amount = Annotated[Decimal, PlainSerializer(lambda amount: f"{amount:f}", return_type=str)]
# pydantic alone would read digits as a Unix time.
Day = Annotated[date, BeforeValidator(lambda day: date.fromisoformat(str(day)))]


class UploadOptions(FileOptions):
    processing_date: Day | None = Field(None, description="Default: today.")
    expect_records: int | None = Field(None, ge=0, description="Refuse a file with another count.")
    expect_amount: Decimal | None = Field(None, description="Refuse a file with another sum.")
    allow_duplicate: bool = Field(False, description="Register records that the job already has.")
    skip_sent: bool = Field(False, description="Leave out what is sent, in doubt or still to be sent.")
    match: Columns | None = Field(
        None, description="For a job with no id: the fields that say which earlier record a row is, as a,b."
    )
    compare_with: Columns | None = Field(
        None, description="Other jobs whose last files it must not repeat either, as A,B."
    )
    strict: bool = Field(False, description="Refuse a file for one record that a recent file has.")
    file_name: str | None = Field(
        None,
        pattern=r"^[^\x00]*$",
        max_length=255,
        description="Kept with the acceptance. The client gives a path's.",
    )
    dry_run: bool = Field(False, description="Check all, store nothing, and show the first records.")

    @property
    def match_fields(self) -> list[str]:
        return _names(self.match)

    @property
    def other_jobs(self) -> list[str]:
        return _names(self.compare_with)

    @property
    def has_control_total(self) -> bool:
        return self.expect_records is not None or self.expect_amount is not None


def _names(text: str | None) -> list[str]:
    return [*dict.fromkeys(filter(None, map(str.strip, (text or "").split(","))))]


class ChangedRow(Model):
    """A row that was left out, since its record was sent in another form."""

    seq: int = Field(description="The row's place in the file, from 1.")
    line: int | None = Field(description="Its line in the file.")
    fields: list[str] = Field(description="The fields that differ. They are not known of a purged record.")


class Acceptance(Model):
    job_id: str = Field(description="The job's id.")
    acceptance_no: int = Field(description="The file's number among those of its job.")
    processing_date: date = Field(description="The business day that the file is for.")
    records: int = Field(description="How many records were registered.")
    amount: Amount | None = Field(description="Their sum, if the job has an amount field.")
    currency: str | None = Field(
        default=None, description="The currency of the amounts, if the job names one."
    )
    execution_id: int = Field(description="The execution of its first round.")
    columns: list[str] = Field(description="The names of the records' fields.")
    registered_at: datetime = Field(description="When it was registered.")
    cancelled_at: datetime | None = Field(description="When it was cancelled.")
    file_name: str | None = Field(None, description="The name that the upload gave for its file, if any.")
    sha256: str | None = Field(
        None, description="The digest of the bytes that were uploaded, in hexadecimal."
    )
    erased_at: datetime | None = Field(None, description="When some of its records were last erased.")
    purged_at: datetime | None = Field(description="When its records were deleted.")
    unfinished: bool = Field(description="Whether any of its records may still be sent.")
    skipped: int | None = Field(default=None, description="How many of the file's rows `skip_sent` left out.")
    corrects: int | None = Field(default=None, description="How many earlier records it has superseded.")
    changed_after_sending: int | None = Field(
        default=None, description="How many of the rows that were left out differ from what was sent."
    )
    changed_rows: list[ChangedRow] | None = Field(default=None, description="The first 20 of those rows.")


class Overlap(Model):
    """A file beside one earlier acceptance. The four counts add up to the file's records."""

    acceptance_no: int = Field(description="The file's number among those of its job.")
    processing_date: date = Field(description="The business day that the file is for.")
    execution_id: int = Field(description="The execution of its first round.")
    shared: int = Field(description="The rows that it has sent, or is still to send.")
    unsent: int = Field(description="The rows that failed there, or were given up.")
    changed: int = Field(description="The rows that may be changed forms of its records.")
    new: int = Field(description="The remaining rows.")
    other_job_id: str | None = Field(default=None, description="Its job, if that is not the file's own.")
    is_exact_copy: bool = Field(default=False, description="Whether it has just the same records.")
    apart_from: list[str] = Field(
        default=[], description="The columns apart from which the file is its copy."
    )


class RowKind(StrEnum):
    """How a row stands to the earlier files."""

    SENT = "sent"  # Or in doubt, or still to be sent.
    CHANGED_AFTER_SENDING = "changed_after_sending"
    SKIPPED = "skipped"  # By an operator.
    CORRECTED = "corrected"  # It supersedes a record that was not applied, changed or not.
    NEW = "new"
    MISSING = "missing"  # No row, but an earlier record that the file lacks.


class Change(Model):
    field: str = Field(description="The field's name.")
    old: str = Field(description="Its value in the earlier record.")
    new: str = Field(description="Its value in the file.")


class ComparedRow(Model):
    """A row beside the record that it stands for. Long values and wide rows are cut short."""

    kind: RowKind | str = Field(union_mode="left_to_right", description="How it stands to earlier files.")
    seq: int | None = Field(default=None, description="The row's place in the file, from 1.")
    line: int | None = Field(default=None, description="Its line in the file.")
    values: dict[str, str] = Field(description="Its values, as an export would show them.")
    acceptance_no: int | None = Field(default=None, description="The acceptance that has its record.")
    earlier_seq: int | None = Field(default=None, description="That record's number there.")
    changes: list[Change] = Field(default=[], description="The fields in which the row differs from it.")

    def in_words(self) -> str:
        record = f"record {self.earlier_seq} of acceptance {self.acceptance_no}"
        values = ", ".join(list(self.values.values())[:8])
        if self.kind == RowKind.MISSING:
            return f"The file lacks {record}: {values}"
        place = f"Line {self.line}" if self.line else f"Row {self.seq}"
        if self.kind == RowKind.NEW:
            return f"{place} is new: {values}"
        verbs = {RowKind.CORRECTED: "corrects", RowKind.CHANGED_AFTER_SENDING: "was changed after it went as"}
        verb = next((words for kind, words in verbs.items() if kind == self.kind), "is")
        changes = "; ".join(f"{each.field} was {each.old!r}, and is {each.new!r}" for each in self.changes)
        return f"{place} {verb} {record}" + (f": {changes}" if changes else "")


class DryRun(Model):
    processing_date: date = Field(description="The business day that the file is for.")
    records: int = Field(description="How many records would be registered.")
    amount: Amount | None = Field(description="Their sum, if the job has an amount field.")
    columns: list[str] = Field(description="The names of the records' fields.")
    first_records: list[dict[str, Any]] = Field(description="The first of them, as they would be stored.")
    first_requests: list[RequestPreview] = Field(
        description="The requests that the first records would make, with secrets hidden."
    )
    duplicate_of: int | None = Field(
        description="The acceptance for which the upload would be refused as a copy."
    )
    is_exact_copy: bool = Field(description="Whether that acceptance has just the same records.")
    refusal: str | None = Field(description="Why the upload would be refused.")
    refusal_code: ProblemCode | str | None = Field(
        None, union_mode="left_to_right", description="The code of the refusal that the upload would get."
    )
    remedies: list[Remedy] = Field([], description="The remedies of that refusal.")
    overlaps: list[Overlap] = Field(description="The earlier acceptances that it shares records with.")
    taken: int = Field(
        description="How many of its rows were sent, or are still to be sent, by those acceptances."
    )
    skipped: int = Field(description="How many rows `skip_sent` would leave out.")
    file_amount: Amount | None = Field(
        description="The sum of the whole file, with the rows that would be left out."
    )
    corrects: int = Field(description="How many earlier records it would supersede.")
    changed_after_sending: int = Field(
        default=0, description="How many taken rows differ from their records."
    )
    rows: list[ComparedRow] = Field(
        default=[], description="The first 20 rows of each kind, if the file has to do with an earlier one."
    )
    proposed_match: list[list[str]] = Field(
        default=[],
        description="Where a new row may be a changed one: choices for `match`, unique in both files.",
    )
    proposed_ids: list[list[str]] = Field(
        default=[], description="For the first file of a job with no id: choices for its `id_field`."
    )
    etag: str | None = Field(
        default=None, description="With it as If-Match, the upload registers these very rows, or is 412."
    )
