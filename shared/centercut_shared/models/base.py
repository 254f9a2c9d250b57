"""What all of the API's documents have in common."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, Self, TypeVar

from fastapi import Depends, Path, Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

MAX_NESTING = 64
MAX_INT = 2**31 - 1

Item = TypeVar("Item")
Row = TypeVar("Row")

JobId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]{1,9}$")]
Code = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$")]
FieldName = Annotated[str, StringConstraints(min_length=1, max_length=256)]
Count = Annotated[int, Field(strict=True, ge=1, le=MAX_INT)]
RowId = Annotated[int, Path(ge=0, lt=2**63)]


class Document(BaseModel):
    """A document from a user: unknown fields are refused, and so is text that cannot be stored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _is_storable(cls, value: Any) -> Any:
        check_storable(value)
        return value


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


class PageQuery(BaseModel):
    after: int
    limit: int

    @property
    def rows_to_fetch(self) -> int:
        """One more than is shown, to learn whether a next page exists."""
        return self.limit + 1


async def _page_query(
    cursor: Annotated[int, Query(ge=0, lt=2**63, description="`next` of the page before.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> PageQuery:
    return PageQuery(after=cursor, limit=limit)


Paging = Annotated[PageQuery, Depends(_page_query)]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None

    @classmethod
    def of(
        cls, rows: Sequence[Row], query: PageQuery, item: Callable[[Row], Item], cursor: Callable[[Row], int]
    ) -> Self:
        shown = rows[: query.limit]
        more = len(rows) > query.limit
        return cls(items=[item(row) for row in shown], next=str(cursor(shown[-1])) if more else None)
