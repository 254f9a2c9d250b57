"""The definition of a fixed-width file."""

from operator import not_
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from centercut_shared.contracts.base import ONE_NEEDS_NO_LIST, Code, Document, FieldName
from centercut_shared.contracts.problems import FieldError
from centercut_shared.contracts.reading import Charset

MAX_LENGTH = 65_536
MAX_DIGITS = 40

Position = Annotated[int, Field(strict=True, ge=1, le=MAX_LENGTH)]
# How lines start, with ? for any one character. A single mark needs no list.
Marks = Annotated[
    list[Annotated[str, StringConstraints(pattern=r"^[ -~]{1,256}$")]],
    Field(max_length=64),
    ONE_NEEDS_NO_LIST,
]


class LayoutField(Document):
    """One field of a line."""

    name: FieldName = Field(description="The field's name in the record.")
    start: Position = Field(description="Where it begins in the line, from 1.")
    length: Position = Field(description="How long it is.")
    decimals: int | None = Field(
        None,
        strict=True,
        ge=0,
        le=18,
        description="How many of its digits are decimals. With this, the field is a number.",
    )
    one_of: list[str] = Field(
        default_factory=list,
        max_length=256,
        description="A file is refused if the field has any other value. By default, any value will do.",
        exclude_if=not_,
    )


class LayoutBatch(Document):
    lines: Marks = Field(min_length=1, description="These marks tell the lines that open a batch.")
    fields: list[LayoutField] = Field(
        min_length=1, max_length=64, description="Each record carries these fields of its batch's line."
    )


class TrailerCount(Document):
    """A count of lines in the trailer."""

    start: Position = Field(description="Where it begins in the trailer, from 1.")
    length: Position = Field(le=MAX_DIGITS, description="How many digits it has.")
    lines: Marks = Field(
        default_factory=list,
        description="How the lines begin that it covers. By default, it covers the records.",
    )


class TrailerSum(TrailerCount):
    """A sum in the trailer."""

    field: FieldName = Field(description="The field that it adds up.")
    wraps: bool = Field(False, description="Only the sum's last digits are kept, as in a hash total.")


class Trailer(Document):
    """The line with a file's own totals."""

    lines: Marks = Field(min_length=1, description="How that line begins.")
    counts: list[TrailerCount] = Field(
        default_factory=list, max_length=16, description="Its counts of lines."
    )
    sums: list[TrailerSum] = Field(default_factory=list, max_length=16, description="Its sums of fields.")


class Layout(Document):
    charset: Charset | None = Field(None, description="The file's encoding. By default, it is UTF-8.")
    unit: Literal["bytes", "characters"] = Field(
        "bytes", description="Whether starts and lengths count `bytes` or `characters`."
    )
    length: Position = Field(description="The length of every line, without its line end.")
    trimmed: bool = Field(False, description="Lines may lack their last spaces.")
    never_trimmed: Marks = Field(
        default_factory=list,
        description="Lines with these marks end in no space, so a short one is refused even with `trimmed`.",
        exclude_if=not_,
    )
    lines_per_block: Position = Field(1, description="The number of lines is a multiple of this.")
    fields: list[LayoutField] = Field(
        min_length=1, max_length=4096, description="The fields of a record's line."
    )
    records: Marks = Field(
        default_factory=list,
        description="How the lines of records begin, with ? for any character. By default, every line "
        "that is nothing else is a record.",
    )
    header: Marks = Field(
        default_factory=list, description="How the first line begins. A file that lacks it is refused."
    )
    skip: Marks = Field(default_factory=list, description="How the lines begin that are passed over.")
    batch: LayoutBatch | None = Field(
        None, description="Describes the line that heads each batch of records.", exclude_if=not_
    )
    trailer: Trailer | None = Field(
        default=None, description="The line with the file's own totals, which are checked."
    )

    @model_validator(mode="after")
    def _lies_within_its_lines(self) -> Self:
        trailer = self.trailer
        spans: dict[str, list[LayoutField | TrailerCount]] = {"fields": [*self.fields]}
        spans["batch"] = [*self.batch.fields] if self.batch else []
        spans["trailer"] = [*trailer.counts, *trailer.sums] if trailer else []
        for name, parts in spans.items():
            if past := [each.start for each in parts if each.start + each.length - 1 > self.length]:
                raise FieldError(name, f"the one that starts at {past[0]} ends past length {self.length}")
        return self

    @model_validator(mode="after")
    def _has_sound_fields(self) -> Self:
        every = [*self.fields, *(self.batch.fields if self.batch else ())]
        if len({field.name for field in every}) < len(every):
            raise FieldError("fields", "two of them have one name")
        summed = {total.field for total in self.trailer.sums} if self.trailer else set()
        if unknown := summed - {field.name for field in self.fields}:
            raise FieldError("trailer", f"sums {min(unknown)}, which is none of the fields")
        for field in every:
            if (field.decimals is not None or field.name in summed) and field.length > MAX_DIGITS:
                raise FieldError("fields", f"{field.name} is a number of more than {MAX_DIGITS} digits")
        return self

    @model_validator(mode="after")
    def _tells_its_lines_apart(self) -> Self:
        marks = [*self.records, *self.header, *self.skip, *(self.trailer.lines if self.trailer else ())]
        marks += self.batch.lines if self.batch else []
        if twice := [mark for mark in marks if marks.count(mark) > 1]:
            raise FieldError("records", f"the mark {twice[0]} stands for two kinds of line")
        if self.unit == "bytes" and "0\n".encode(self.charset or "utf-8") != b"0\n":
            raise FieldError("unit", f"must be characters for {self.charset}")
        return self


class NamedLayout(Layout):
    """How to read a file whose fields have fixed widths."""

    name: Code | None = Field(
        default=None,
        description="Its name: up to 128 letters, digits, `_`, `.` and `-`. In YAML, this is the key.",
    )
