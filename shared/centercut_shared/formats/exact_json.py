"""JSON whose numbers keep every digit: one that a float would change, such as 1.10, is a `Decimal`."""

import json
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator
from pydantic_core import to_jsonable_python

_encode = msgspec.json.Encoder(
    decimal_format="number", enc_hook=lambda value: to_jsonable_python(value, fallback=str)
).encode


def number(text: str) -> float | Decimal:
    rounded = float(text)
    try:
        exact = Decimal(text)
    except InvalidOperation:  # An exponent of 19 digits.
        return rounded
    loses_zeros = "e" not in text.lower() and text.endswith("0") and text != repr(rounded)
    return exact if loses_zeros or Decimal(repr(rounded)) != exact else rounded


def loads(text: str | bytes) -> Any:
    return json.loads(text, parse_float=number)


def dumps(value: object, *, indent: int | None = None) -> str:
    text = _encode(value).decode()
    return text if indent is None else msgspec.json.format(text, indent=indent)


def check_json(value: Any) -> Any:
    if isinstance(value, dict | list):
        if isinstance(value, dict) and not all(isinstance(name, str) for name in value):
            raise ValueError("the names in an object must be text")
        for part in value.values() if isinstance(value, dict) else value:
            check_json(part)
    elif isinstance(value, float | Decimal):
        if not Decimal(value).is_finite():
            raise ValueError("must hold finite numbers only")
    elif not isinstance(value, str | int | None):
        raise ValueError(f"holds a {type(value).__name__}, which is not JSON")
    return value


# pydantic writes a Decimal as a string. Write a model that has such a field with `Storable.to_document`.
ExactJson = Annotated[Any, AfterValidator(check_json)]
