"""What a DTO, a JSON Schema, says about a record."""

from typing import Any

import jsonschema_rs


def compile_schema(schema: dict[str, Any]) -> jsonschema_rs.Validator:
    # Offline: a `$ref` must never make this service read a URL or a file.
    return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)
