"""What all of the API's documents have in common."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
)

from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.formats import exact_json

MAX_NESTING = 64
MAX_INT = 2**31 - 1
STORED = "stored"
# No name begins with a dash, which a command would take for an option, and a spreadsheet for a formula.
JOB_ID = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}"
CODE = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}"

Item = TypeVar("Item")
Row = TypeVar("Row")

JobId = Annotated[str, StringConstraints(pattern=f"^{JOB_ID}$")]
Code = Annotated[str, StringConstraints(pattern=f"^{CODE}$")]
FieldName = Annotated[str, StringConstraints(min_length=1, max_length=256)]
Count = Annotated[int, Field(strict=True, ge=1, le=MAX_INT)]


class Model(BaseModel):
    # A process uses few of them, and building them all is a twentieth of `centercut run`.
    model_config = ConfigDict(defer_build=True)


class Storable(Model):
    """In a rolling upgrade, what is stored may come from the next release.

    Validators that only guard new input can tell a stored document by `info.context == STORED`.
    """

    @classmethod
    def from_stored(cls, stored: object) -> Self:
        """For showing and bookkeeping: fields that this release does not know are left out."""
        return cls._read(stored, "ignore")

    @classmethod
    def to_act_on(cls, stored: object) -> Self:
        """For sending and launching: a field that is left out could be the one that keeps a record back."""
        return cls._read(stored, "forbid")

    def to_document(self, **options: Any) -> dict[str, Any]:
        """Like `model_dump(mode="json")`, but a number of many digits stays a number."""
        document: dict[str, Any] = exact_json.loads(exact_json.dumps(self.model_dump(**options)))
        return document

    @classmethod
    def _read(cls, stored: object, unknown_fields: Literal["ignore", "forbid"]) -> Self:
        try:
            return cls.model_validate(stored, extra=unknown_fields, context=STORED)
        except ValidationError as error:
            raise NotUnderstood(".".join(map(str, error.errors()[0]["loc"]))) from None


class Document(Storable):
    """A document from a user: unknown fields are refused, and so is text that cannot be stored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _is_storable(cls, value: Any) -> Any:
        check_storable(value)
        return value


def _as_list(values: object) -> object:
    return values if isinstance(values, list | tuple) else [values]


ONE_NEEDS_NO_LIST = BeforeValidator(_as_list, json_schema_input_type=str | list[str])


def check_storable(value: object, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("must not hold a NUL character")
        value.encode()  # A lone surrogate raises a ValueError that names it.
    elif isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            check_storable(part, depth + 1)


class PageQuery(Model):
    after: int
    limit: int

    @property
    def rows_to_fetch(self) -> int:
        """One more than is shown, to learn whether a next page exists."""
        return self.limit + 1


class Page(Model, Generic[Item]):
    items: list[Item] = Field(description="This page's items.")
    next: str | None = Field(
        description="Pass this as `cursor` to get the next page. It is null on the last one."
    )

    @classmethod
    def of(
        cls, rows: Sequence[Row], query: PageQuery, item: Callable[[Row], Item], cursor: Callable[[Row], int]
    ) -> Self:
        shown = rows[: query.limit]
        more = len(rows) > query.limit
        return cls(items=[item(row) for row in shown], next=str(cursor(shown[-1])) if more else None)
