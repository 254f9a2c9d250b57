"""Between Python's values and the API's paths and JSON."""

from collections import UserString
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from pydantic import BaseModel, ValidationError

from centercut.errors import CentercutError, Refused
from centercut_shared.contracts.base import STORED
from centercut_shared.contracts.problems import Invalid, NotFound, Problem

Document = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)

# msgspec takes no subclass of a plain type, such as the texts of lxml or the numbers and dates of pandas.
# Text and bytes are sequences too, so the order counts.
_AS_BUILTIN: dict[type, Callable[[Any], object]] = {
    str: str.__str__,
    UserString: str,
    bytes: bytes,
    int: int,
    float: float,
    Decimal: Decimal,
    # Only pandas' missing date differs from itself.
    date: lambda day: day.isoformat() if day == day else None,
    Mapping: dict,
    Sequence: list,
}


def _as_builtin(value: object) -> object:
    for kind, convert in _AS_BUILTIN.items():
        if isinstance(value, kind):
            return convert(value)
    raise TypeError(f"A value of the type {type(value).__name__} has no form in JSON.")


def _as_number(number: Decimal) -> msgspec.Raw:
    """A JSON number with all its digits. 0E-8 is written out, unless that would take pages."""
    return msgspec.Raw(f"{number:f}" if abs(number.adjusted()) < 100 else str(number))


exact_json = msgspec.json.Encoder(decimal_format=_as_number, enc_hook=_as_builtin)
parse_exactly = msgspec.json.Decoder(float_hook=Decimal).decode


def read(model: type[Model], document: object) -> Model:
    """An answer as its model. A newer server's fields are passed over, as are the checks on new input."""
    try:
        return model.model_validate(document, extra="ignore", context=STORED)
    except ValidationError as error:
        fault = Invalid.from_pydantic(error.errors()).detail
        raise CentercutError(f"The answer is not understood; use the server's release. {fault}") from None


def given(fields: Mapping[str, object]) -> Document:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def check_filters(filters: Mapping[str, object], *known: str) -> None:
    """Refuses a misspelt filter. The API would pass over it, and a program would act on every item."""
    if unknown := filters.keys() - {*known, "limit", "cursor"}:
        raise TypeError(f"There is no filter {min(unknown)}, only {', '.join(known)}.")


def path_of(*segments: object) -> str:
    """A path in which each of the user's names stays one segment."""
    for segment in map(str, segments):
        if "/" in segment or not segment.strip("."):
            raise refusal(NotFound(f"{segment!r} is not a valid name."))
    return "".join(f"/{quote(str(segment), safe=':', errors='replace')}" for segment in segments)


def refusal(problem: Problem) -> Refused:
    """What the API would answer, for a call that is not worth sending."""
    said = {"status": problem.status, "code": problem.code, "detail": problem.detail}
    return Refused({**said, "errors": list(problem.errors)})
