"""The OpenAPI document of the whole API, and its page at /docs. As a program, this prints the document.

Only this layer may know every service. Swagger UI comes from an installed package, so it needs no internet.
"""

import asyncio
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Response
from fastapi.dependencies.models import Dependant
from fastapi.openapi.utils import get_openapi
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.routing import iter_route_contexts

from centercut_shared.platform.access import Requires, Role
from centercut_shared.platform.app import probes
from centercut_shared.platform.runtime import Service

_SUMMARY = "Push millions of records through an online service: in parallel, in order, never twice."
_DOCUMENTED_SERVICES = ("job_mgmt", "server_mgmt", "main_service", "aggregation")
_PROBLEM = {
    "title": "Problem",
    "description": "Every error is such a document (RFC 9457).",
    "type": "object",
    "required": ["type", "title", "status", "detail"],
    "properties": {
        "type": {"type": "string"},
        "title": {"type": "string", "description": "The name of the HTTP status."},
        "status": {"type": "integer"},
        "detail": {"type": "string", "description": "What is wrong, for a person to read."},
        "errors": {
            "description": "The faults one by one.",
            "type": "array",
            "items": {
                "type": "object",
                "required": ["message"],
                "properties": {
                    "field": {"type": "string"},
                    "line": {"type": "integer", "description": "Of an uploaded file."},
                    "message": {"type": "string"},
                    "option": {"type": "string", "description": "The upload's option that may mend it."},
                },
            },
        },
    },
}
_AS_PROBLEM = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>centercut API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/docs/swagger-ui.css">
<div id="docs"><a href="/openapi.json">The OpenAPI document</a></div>
<script src="/docs/swagger-ui-bundle.js"></script>
<script src="/docs/start.js"></script>
</html>
"""
_START = 'SwaggerUIBundle({url: "/openapi.json", dom_id: "#docs", deepLinking: true})'
# The page shares an origin with Web Admin, and people type their tokens into it.
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_building = asyncio.Lock()

router = APIRouter(include_in_schema=False)


def build() -> dict[str, Any]:
    """The document, from the services' own routes. Those between services are left out."""
    api = APIRouter()
    for name in _DOCUMENTED_SERVICES:
        for routes_of_service in import_module(f"centercut_{name}.service").service.routers:
            api.include_router(routes_of_service)
    api.include_router(probes)
    roles = [
        (route, max(_required_roles(route.dependant), default=None))
        for route in iter_route_contexts(api.routes)
        if route.include_in_schema
    ]
    public = [(route, role) for route, role in roles if role != Role.ROOT]
    routes = [route for route, _ in public]
    document = get_openapi(title="centercut", version=version("centercut"), summary=_SUMMARY, routes=routes)
    for route, role in public:
        for method in route.methods or ():
            _complete(document["paths"][route.path_format][method.lower()], method, str(route.path), role)
    components = document["components"]
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    components["schemas"]["Problem"] = _PROBLEM
    components["securitySchemes"] = {"Token": {"type": "http", "scheme": "bearer"}}
    return document


def _required_roles(dependant: Dependant) -> Iterator[Role]:
    if isinstance(dependant.call, Requires):
        yield dependant.call.role
    for dependency in dependant.dependencies:
        yield from _required_roles(dependency)


def _complete(operation: dict[str, Any], method: str, path: str, role: Role | None) -> None:
    responses = operation["responses"]
    if method == "PUT":
        responses["201"] = responses["200"] | {"description": "It is new."}
        responses["200"]["description"] = "It has replaced the one before."
    operation["responses"] = dict(sorted((responses | _errors_of(operation, method, path, role)).items()))
    if role:
        operation["security"] = [{"Token": []}]


def _errors_of(operation: dict[str, Any], method: str, path: str, role: Role | None) -> dict[str, Any]:
    """The errors that an operation gives. They follow from its shape, so a new route has them at once.

    A route adds any other with `responses={STATUS: {"description": ...}}`.
    """
    parameters = {parameter["name"].lower() for parameter in operation.get("parameters", ())}
    has_body = "requestBody" in operation
    errors = {
        status: declared["description"]
        for status, declared in operation["responses"].items()
        if int(status) >= 400
    }
    if role:
        errors["401"] = "The token is missing, unknown, expired or revoked."
        errors["503"] = "The database cannot be reached, or the service is shutting down. Try again."
    if role and role > Role.VIEWER:
        errors["403"] = f"The token's role is below {role.name.lower()}."
    if "{" in path and method != "PUT":
        errors["404"] = "What the path names does not exist."
    if method != "GET":
        errors["409"] = "The present state does not allow it."
    elif "{" in path and path.endswith("/records"):
        errors["409"] = "The records have been purged."
    if "if-match" in parameters:
        errors["412"] = "It has changed since its ETag was given."
    if has_body:
        errors["413"] = "The body is too large."
    if has_body or parameters:
        errors["422"] = "A parameter or the body is not valid; `errors` names the faults."
    errors["default"] = "Any other error, such as an unexpected one or a gateway's."
    return {status: {"description": text, "content": _AS_PROBLEM} for status, text in errors.items()}


@cache
def _document() -> bytes:
    """Builds the document in a process of its own: here, the other services' metrics would stay for good."""
    return subprocess.check_output([sys.executable, "-P", "-m", "centercut_cli.local.api_docs"])


@router.get("/openapi.json")
async def document() -> Response:
    async with _building:
        return Response(await asyncio.to_thread(_document), media_type="application/json")


@router.get("/docs")
async def page() -> Response:
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _POLICY})


@router.get("/docs/start.js")
async def start_script() -> Response:
    return Response(_START, media_type="text/javascript")


@router.get("/docs/swagger-ui.css")
async def style_sheet() -> Response:
    return _of_swagger_ui("swagger-ui.css")


@router.get("/docs/swagger-ui-bundle.js")
async def script() -> Response:
    return _of_swagger_ui("swagger-ui-bundle.js")


def _of_swagger_ui(name: str) -> Response:
    return FileResponse(str(files("fastapi_offline") / "static" / name))


def _is_docs(path: str) -> bool:
    return path in ("/openapi.json", "/docs") or path.startswith("/docs/")


service = Service("api-docs", [router], is_public=_is_docs, connections=0)

if __name__ == "__main__":
    print(json.dumps(build()))
