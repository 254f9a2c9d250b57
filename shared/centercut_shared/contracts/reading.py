"""The options that say how a file is read: on an upload, or once for all in a job's `input`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from centercut_shared.contracts.base import MAX_INT, Code, Document
from centercut_shared.contracts.problems import FieldError


def _known_charset(name: str) -> str:
    try:
        "0".encode(name)
    except LookupError:
        raise ValueError("is no known charset") from None
    return name


def _joined(names: object) -> object:
    if not isinstance(names, list | tuple):
        return names
    if any(not isinstance(name, str) or "," in name for name in names):
        raise ValueError("must be names without commas")
    return ",".join(names)


Charset = Annotated[str, Field(max_length=40), AfterValidator(_known_charset)]
Columns = Annotated[
    str, Field(max_length=32_768), BeforeValidator(_joined, json_schema_input_type=str | list[str])
]


class ReadingOptions(Document):
    delimiter: Literal[",", ";", "|", "\t", "tab"] | None = Field(None, description="Between CSV cells.")
    header_line: int | None = Field(None, ge=1, le=MAX_INT, description="The line with the field names.")
    columns: Columns | None = Field(None, description="The field names of a table with no header: a,b,c.")
    totals_row: Literal["last", "none"] | None = Field(
        None,
        description="With `last`, that row holds a sum to check. With `none`, every row is a record.",
    )
    layout: Code | Literal[""] | None = Field(None, description="The layout of a fixed-width file.")
    sheet: str | None = Field(None, max_length=255, description="The sheet of a workbook, by name.")
    hidden_rows: Literal["send", "leave_out"] | None = Field(
        None,
        description="Says what to do with a workbook's hidden or filtered rows. By default they are refused.",
        exclude_if=lambda value: value is None,
    )
    decimal_separator: Literal[".", ",", "point", "comma"] | None = Field(
        None, description="Settles numbers such as 1,234."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="Settles dates such as 03/04/2026.")


class FileOptions(ReadingOptions):
    last_line: int | None = Field(None, ge=1, le=MAX_INT, description="Leaves out a table's footer.")
    piped: bool = Field(False, description="Refuse text that ends in mid-line, as from a broken pipe.")

    @property
    def has_control_total(self) -> bool:
        return False


class JobInput(ReadingOptions):
    charset: Charset | None = Field(None, description="Of tables in text, and of fixed-width files.")

    @field_validator("delimiter", "decimal_separator")
    @classmethod
    def _has_one_spelling(cls, sign: str | None, info: ValidationInfo) -> str | None:
        words = {"\t": "tab"} if info.field_name == "delimiter" else {".": "point", ",": "comma"}
        return words.get(sign or "", sign)

    @model_validator(mode="before")
    @classmethod
    def _holds_for_every_file(cls, options: Any) -> Any:
        if isinstance(options, dict) and "last_line" in options:
            raise FieldError("last_line", "would cut a longer file short; use totals_row: last")
        return options
