"""What a DTO, a JSON Schema, says about the fields of a record."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_JSON_TYPES |= {Decimal: "number", list: "array", dict: "object"}
_TEXT_RULES = ("format", "pattern", "enum", "const", "minLength")


def compile_schema(schema: dict[str, Any]) -> jsonschema_rs.Validator:
    # Offline: a `$ref` must never make this service read a URL or a file.
    return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)


@dataclass(frozen=True)
class FieldType:
    types: frozenset[str]
    format: str | None
    # Any text will do, the empty one too.
    is_free_text: bool


class Dto:
    """Says how to read each field's cell, by a JSON Schema, whose validator then checks the result."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._root = schema
        self.validator = compile_schema(schema)
        certain = list(self._parts(schema, ("allOf",), set()))
        self.required = [name for part in certain for name in part.get("required", ())]
        declared: dict[str, list[Any]] = {}
        for part in self._parts(schema, ("allOf", "anyOf", "oneOf"), set()):
            for name, field in part.get("properties", {}).items():
                declared.setdefault(name, []).append(field)
        self.fields = {name: self._field_type({"anyOf": fields}) for name, fields in declared.items()}

    def faults(self, record: dict[str, Any]) -> Iterator[tuple[str | None, str]]:
        """Each fault's field and message."""
        for error in self.validator.iter_errors(record):
            path, about = [*map(str, error.instance_path)], error.kind.as_dict()
            if error.kind.name == "required":
                yield ".".join([*path, str(about["property"])]), "is missing, and the DTO requires it"
            elif isinstance(unexpected := about.get("unexpected"), list):
                yield from ((".".join([*path, str(name)]), "is not in the DTO") for name in unexpected)
            else:
                yield ".".join(path) or None, error.message

    def _field_type(self, schema: dict[str, Any]) -> FieldType:
        parts = list(self._parts(schema, ("allOf", "anyOf", "oneOf"), set()))
        types = frozenset(name for part in parts for name in _types_in(part))
        text_format = next((part["format"] for part in parts if "format" in part), None)
        has_rules = any(rule in part for part in parts for rule in _TEXT_RULES)
        return FieldType(types, text_format, (not types or "string" in types) and not has_rules)

    def _parts(self, schema: object, combiners: tuple[str, ...], seen: set[int]) -> Iterator[dict[str, Any]]:
        """A schema, and those that it refers to or combines."""
        if not isinstance(schema, dict) or id(schema) in seen:
            return
        seen.add(id(schema))
        yield schema
        others = [other for combiner in combiners for other in schema.get(combiner, ())]
        for other in [self._resolve(schema.get("$ref")), *others]:
            yield from self._parts(other, combiners, seen)

    def _resolve(self, reference: object) -> object:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return None
        target: Any = self._root
        for step in unquote(reference[2:]).split("/"):
            step = step.replace("~1", "/").replace("~0", "~")
            target = target.get(step) if isinstance(target, dict) else None
        return target


def _types_in(schema: dict[str, Any]) -> list[str]:
    if "type" in schema:
        return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    return [_JSON_TYPES[type(value)] for value in values]
