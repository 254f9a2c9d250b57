"""Builds the document from the services' routes. As a program, prints it."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter
from fastapi.dependencies.models import Dependant
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts

from centercut_cli.local.api_docs.errors import PROBLEM, errors_of
from centercut_cli.local.serve import ServiceName, load_service
from centercut_shared.platform.access import Requires, Role
from centercut_shared.platform.app import probes

_SUMMARY = "Push millions of records through an online service: in parallel, in order, never twice."


def build() -> dict[str, Any]:
    api = APIRouter()
    for name in ServiceName:
        if name not in (ServiceName.PROCESSING_SERVICE, ServiceName.WEB_ADMIN):
            for router in load_service(name).all_routers():
                api.include_router(router)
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
    components["schemas"]["Problem"] = PROBLEM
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
    operation["responses"] = dict(sorted((responses | errors_of(operation, method, path, role)).items()))
    if role:
        operation["security"] = [{"Token": []}]


if __name__ == "__main__":
    print(json.dumps(build()))
