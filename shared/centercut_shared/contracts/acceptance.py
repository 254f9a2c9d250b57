"""The options of an upload, and acceptances as the API shows them."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer

from centercut_shared.contracts.base import Model
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.reading import FileOptions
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
    strict: bool = Field(False, description="Refuse a file for one record that a recent file has.")
    dry_run: bool = Field(False, description="Check all, store nothing, and show the first records.")

    @property
    def has_control_total(self) -> bool:
        return self.expect_records is not None or self.expect_amount is not None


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
    purged_at: datetime | None = Field(description="When its records were deleted.")
    unfinished: bool = Field(description="Whether any of its records may still be sent.")
    skipped: int | None = Field(default=None, description="How many of the file's rows `skip_sent` left out.")
    corrects: int | None = Field(default=None, description="How many earlier records it has superseded.")


class Overlap(Model):
    """A file beside one earlier acceptance. The four counts add up to the file's records."""

    acceptance_no: int = Field(description="The file's number among those of its job.")
    processing_date: date = Field(description="The business day that the file is for.")
    execution_id: int = Field(description="The execution of its first round.")
    shared: int = Field(description="The rows that it has sent, or is still to send.")
    unsent: int = Field(description="The rows that failed there, or were given up.")
    changed: int = Field(description="The rows that may be changed forms of its records.")
    new: int = Field(description="The remaining rows.")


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
