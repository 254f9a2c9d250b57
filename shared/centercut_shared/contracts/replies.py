"""Rules that say what a reply means, and the verdict that a call gives on its record."""

import json
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from centercut_shared.contracts.addresses import HEADER_NAME
from centercut_shared.contracts.base import Document, Model
from centercut_shared.contracts.problems import FieldError
from centercut_shared.formats.exact_json import ExactJson


def _begins_with_slash(pointer: object) -> object:
    if isinstance(pointer, str) and pointer[:1] not in ("", "/"):
        raise ValueError("must be a path with a slash before each step, such as /result/code")
    return pointer


Meaning = Literal["succeeded", "accepted", "failed", "in_doubt", "busy", "unauthorized"]
Pointer = Annotated[str, Field(pattern=r"^(/([^~]|~[01])*)?$"), BeforeValidator(_begins_with_slash)]
HttpStatus = Annotated[int, Field(ge=200, le=599)]
# Values are compared as text, so `equals: false` is "false".
Text = Annotated[
    str,
    BeforeValidator(
        lambda value: json.dumps(value) if isinstance(value, bool) else value,
        json_schema_input_type=str | bool,
    ),
]


def _optional(**checks: Any) -> Any:
    """A rule is shown as it was written, without the conditions that it does not have."""
    return Field(default=None, exclude_if=lambda value: value is None, **checks)


class Conditions(Document):
    """All that are given must hold. `exists` and `equals` speak of the `field` or the `header`."""

    status: HttpStatus | Annotated[list[HttpStatus], Field(min_length=1)] | None = _optional(
        description="The reply has this HTTP status, or one of these."
    )
    header: str | None = _optional(pattern=f"^{HEADER_NAME}$", description="The header to look at.")
    field: Pointer | None = _optional(description="The path of the value to look at, such as /result/code.")
    exists: bool | None = _optional(description="The value is there, or with false it is not.")
    equals: Text | Annotated[list[Text], Field(min_length=1)] | None = _optional(
        description="The value is this, or one of these. Values are compared as text."
    )

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if self.header is not None and self.field is not None:
            raise FieldError("header", "a rule looks at a header or at a field, not at both")
        if self.header is None and self.field is None and (self.exists, self.equals) != (None, None):
            raise FieldError("field", "or header is required with exists and equals")
        if self.exists is False and self.equals is not None:
            raise FieldError("equals", "cannot hold for a value that does not exist")
        return self

    @property
    def statuses(self) -> list[int] | None:
        return [self.status] if isinstance(self.status, int) else self.status

    @property
    def values(self) -> list[str] | None:
        return [self.equals] if isinstance(self.equals, str) else self.equals


class ReplyRule(Conditions):
    """What a reply means if all of the rule's conditions hold."""

    model_config = ConfigDict(serialize_by_alias=True)

    meaning: Meaning = Field(
        alias="is",
        description="What such a reply says about the record. A wrong rule can have a record applied twice.",
    )
    code_field: Pointer | None = _optional(
        description="The path of the result code in such a reply, if that is not the service's usual one."
    )


class ResultRule(Conditions):
    """What an answer to a follow-up call says of its record. With no `status`, it is for a 2xx only."""

    model_config = ConfigDict(serialize_by_alias=True)

    meaning: Literal["succeeded", "failed", "returned", "accepted", "busy", "unauthorized"] = Field(
        alias="is", description="The record's state. With `busy` or `unauthorized`, the call was not taken."
    )
    code_field: Pointer | None = _optional(
        description="Where the answer has the reason for a failure or return."
    )


# A run stops after so many: they are a gap in the definition, and each further one would be a doubt.
MOST_UNCLEAR_REPLIES = 20


class UnclearReply(Model):
    """One kind of reply that has left records in doubt, with an example."""

    records: int = Field(description="How many of the first hundred such records got this kind.")
    seq: int = Field(description="The number of the record whose reply is shown.")
    http_status: int = Field(description="The status of its reply.")
    response: str = Field(description="The body of its reply.")
    error_code: str = Field(description="The error code of its doubt.")
    rule_to_add: ReplyRule | None = Field(
        description="The rule that would make these records failed. It is right only if the service books "
        "nothing with such a reply, which a person must know."
    )


class UnclearReplies(Model):
    items: list[UnclearReply] = Field(description="The kinds, the commonest first.")


class SampleReply(Document):
    status: HttpStatus = Field(default=200, description="Its HTTP status.")
    headers: dict[str, str] = Field(default_factory=dict, description="Its headers.")
    body: str = Field(default="", max_length=256 * 1024, description="Its body, as text.")
    request_body: str = Field(
        default="",
        max_length=256 * 1024,
        description="What was sent. A value that only echoes it is no verdict.",
    )


class Judgement(Model):
    """What a reply would mean."""

    state: str = Field(
        description="The record's state. A call that was not taken is busy, unauthorized or redirected."
    )
    error_code: str | None = Field(description="The error code that the record would get.")
    captured: dict[str, ExactJson] = Field(description="The values that `capture` would keep.")
    rule: dict[str, ExactJson] | None = Field(
        description="The rule that decides. A list of codes or statuses is shown as a rule too."
    )
    is_unclear: bool = Field(
        description="It is in doubt only because the definition does not say what it means."
    )
    rule_to_add: ReplyRule | None = Field(
        description="For an unclear reply, the rule that would make it a failure, if it books nothing."
    )


class Verdict(msgspec.Struct, gc=False):
    state: str
    http_status: int | None = None
    response: str | None = None
    error_code: str | None = None
    # The values that the service's `capture` names, as the text of a JSON object.
    captured: str | None = None
    # The definition says so, by one of its `replies` or by a list of statuses or codes.
    by_rule: bool = False
    # It failed by its status alone: no rule matched, and the reply has no result code.
    is_bare: bool = False
    # The wait that a reply asks for although it leaves the record in doubt, as a 503 does.
    retry_after_s: float | None = None
    # A 2xx that is in doubt because the definition does not say what it means.
    is_unclear: bool = False

    def describe(self) -> str:
        status = f"HTTP {self.http_status}" if self.http_status else self.error_code
        return f"{status}: {self.response}" if self.response else f"{status}"
