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

    seq: int
    method: str
    url: str | None = None
    headers: dict[str, str] = Field(default={})
    body: str | None = None
    # Why no request can be made of the record, which would then fail unsent.
    fault: str | None = None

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
    job_id: str
    acceptance_no: int
    processing_date: date
    records: int
    amount: Amount | None
    # The job's, at registration.
    currency: str | None = None
    execution_id: int
    columns: list[str]
    registered_at: datetime
    cancelled_at: datetime | None
    purged_at: datetime | None
    unfinished: bool
    # The file's records that `skip_sent` left out, and the earlier records that it superseded.
    # Null if it was registered before files were compared.
    skipped: int | None = None
    corrects: int | None = None


class Overlap(Model):
    """A file beside one earlier acceptance. The four counts add up to the file's records."""

    acceptance_no: int
    processing_date: date
    execution_id: int
    # Equal to one there that is taken; equal to one that failed or was given up.
    shared: int
    unsent: int
    # Of the others, as many as the acceptance has that the file lacks; and the rest.
    changed: int
    new: int


class DryRun(Model):
    processing_date: date
    records: int
    amount: Amount | None
    columns: list[str]
    first_records: list[dict[str, Any]]
    first_requests: list[RequestPreview]
    # The acceptance for which a real upload would be refused as a duplicate.
    duplicate_of: int | None
    is_exact_copy: bool
    refusal: str | None
    refusal_code: ProblemCode | str | None = Field(
        None, union_mode="left_to_right", description="The code of the refusal that the upload would get."
    )
    remedies: list[Remedy] = Field([], description="The remedies of that refusal.")
    overlaps: list[Overlap]
    # The records that the overlaps have taken, which `skip_sent` leaves out.
    taken: int
    skipped: int
    # Of the whole file, where `amount` is that of the records to register.
    file_amount: Amount | None
    corrects: int
