"""The options that make one job's results the input of another."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.base import JOB_ID, MAX_INT
from centercut_shared.contracts.problems import FieldError
from centercut_shared.contracts.reading import FileOptions

_SPAN = re.compile(r"\s*([0-9]{1,10})(?:-([0-9]{1,10}))?\s*")
_OF_FILES = (*FileOptions.model_fields, "skip_sent", "strict", "match", "compare_with")
_OF_HANDOVERS = ("where", "records", "again", "leave_out_incomplete", "run_id")


def spans_of(records: str) -> list[tuple[int, int]]:
    """`3,20-25` as the first and last number of each part."""
    spans = []
    for part in records.split(","):
        found = _SPAN.fullmatch(part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 0 < first <= last <= MAX_INT:
            raise ValueError(f"{part!r} is neither a record's number nor a range such as 20-25")
        spans.append((first, last))
    return spans


class RegisterOptions(UploadOptions):
    """Those of an upload, or of a registration whose input is another job's acceptance."""

    source: str | None = Field(
        None,
        alias="from",
        pattern=rf"^{JOB_ID}/[0-9]{{1,9}}$",
        description="In place of a file, registers the succeeded and accepted records of an acceptance such "
        "as QUOTE/7, each with its captured values as fields.",
    )
    where: list[Annotated[str, StringConstraints(pattern=r"(?s)^[^=]{1,256}=.*$")]] = Field(
        [],
        max_length=16,
        description="With `from`, takes only the records with FIELD=VALUE. FIELD may be captured:NAME.",
    )
    records: Annotated[str, AfterValidator(lambda text: spans_of(text) and text)] | None = Field(
        None, description="With `from`, takes only the records with these numbers, as in 3,7,20-25."
    )
    again: bool = Field(
        False,
        description="With `from`, also takes the records that this job was handed before and has not "
        "applied. The new records supersede those.",
    )
    leave_out_incomplete: bool = Field(
        False,
        description="With `from`, leaves out the records that are erased, or lack a captured value which "
        "is needed.",
    )
    run_id: int | None = Field(
        None, ge=1, lt=2**63, description="centercut sets this when a chain's step makes the call."
    )

    @model_validator(mode="after")
    def _fit_the_input(self) -> Self:
        for name in _OF_FILES if self.source else _OF_HANDOVERS:
            if getattr(self, name):
                raise FieldError(name, "applies only to a file" if self.source else "applies only with from")
        return self

    @property
    def of_upload(self) -> UploadOptions:
        given = self.model_fields_set & UploadOptions.model_fields.keys()
        return UploadOptions.model_construct(**{name: getattr(self, name) for name in given})
