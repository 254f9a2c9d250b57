"""How an online service takes many records in one call."""

from typing import Literal, Self

from pydantic import Field, model_validator

from centercut_shared.contracts.base import Document
from centercut_shared.contracts.problems import FieldError, blaming
from centercut_shared.contracts.replies import Pointer
from centercut_shared.formats.exact_json import ExactJson
from centercut_shared.formats.placeholders import RecordField, parse, placeholders_in, strings_in

ITEMS = "items"
MAX_BATCH_BYTES = 16 * 2**20

# The error codes of doubts that are about a call, so that no rule on a record's own result can settle them.
BATCH_REFUSED = "BATCH_REFUSED"
BATCH_UNREADABLE = "BATCH_UNREADABLE"
BATCH_NO_RESULT = "BATCH_NO_RESULT"


class BatchKey(Document):
    field: Pointer = Field(description="Where a result says which record it is about, such as `/reference`.")
    equals: str = Field(description="What stands there for a record, as a template such as `{reference}`.")

    @model_validator(mode="after")
    def _names_the_record(self) -> Self:
        with blaming("equals"):
            if not placeholders_in(self.equals):
                raise ValueError("must name the record, by a {field} or {idempotency_key}")
        return self


class Batch(Document):
    size: int = Field(strict=True, ge=1, le=10_000, description="The most records in one call.")
    body: ExactJson = Field(
        default=None,
        description="The body of the call, with `{items}` for the records. By default it is the bare list.",
    )
    results: Pointer | None = Field(
        default=None,
        description="Where the reply lists one result for each item. By default the reply is the bare list.",
    )
    status: Pointer | None = Field(
        default=None,
        description="Where each result has an HTTP status of its own. By default each has the reply's.",
    )
    key: BatchKey | None = Field(
        default=None, description="How a result names its record. By default they are paired by position."
    )
    unlisted: Literal["in_doubt", "succeeded"] = Field(
        default="in_doubt",
        description="The state of a record that no result names. `succeeded` needs `key`, and is for a "
        "service that lists only its failures.",
    )
    all_or_nothing: bool = Field(
        default=False,
        description="The service applies no record of a call that it refuses. Such a batch is then halved "
        "until the records at fault are found.",
    )
    max_bytes: int = Field(
        default=MAX_BATCH_BYTES,
        strict=True,
        ge=1,
        le=MAX_BATCH_BYTES,
        description="The most bytes in the body of a call. A record that alone exceeds them fails unsent.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.lists_only_failures and not self.key:
            raise FieldError("key", "is required when unlisted is succeeded")
        if self.lists_only_failures and self.all_or_nothing:
            raise FieldError("unlisted", "cannot be succeeded if one failure undoes the whole call")
        with blaming("body"):
            parts = (part for template in strings_in(self.body) for part in parse(template))
            fields = [part for part in parts if isinstance(part, RecordField)]
            if self.body is not None and fields != [RecordField(ITEMS)]:
                raise ValueError("must have {items} once, and no field of a record")
        return self

    @property
    def lists_only_failures(self) -> bool:
        return self.unlisted == "succeeded"
