"""Holds real answers against the OpenAPI document."""

from openapi_schema_validator import OAS31Validator


def operations(document):
    for path, by_method in document["paths"].items():
        for method, operation in by_method.items():
            yield method.upper(), path, operation


def assert_described(document, method, path, answer, *, under=None):
    responses = document["paths"][path][method.lower()]["responses"]
    status = under or str(answer.status_code)
    assert status in responses, f"{method} {path} gave {status}: {answer.text}"
    media_type = answer.headers["content-type"].partition(";")[0]
    schema = responses[status]["content"][media_type].get("schema")
    if schema:
        OAS31Validator(schema | {"components": document["components"]}).validate(answer.json())
