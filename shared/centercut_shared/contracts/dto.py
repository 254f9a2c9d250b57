"""A DTO, as the API lists it."""

from typing import Any

from centercut_shared.contracts.base import Model


class NamedDto(Model):
    name: str
    json_schema: dict[str, Any]
