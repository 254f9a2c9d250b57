"""The routes of definitions: every digit of a number in the user's own JSON counts, and each has an ETag."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from centercut_shared.formats import exact_json

_CONDITIONS = [
    {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}
    for name, description in {
        "If-Match": "The ETag that was read.",
        "If-None-Match": "`*`: only create.",
    }.items()
]


class _ExactRequest(Request):
    async def json(self) -> Any:
        return exact_json.loads(await self.body())


class ExactRoute(APIRoute):
    def __init__(self, *args: Any, **options: Any) -> None:
        if {"PUT", "DELETE"} & set(options.get("methods") or ()):
            options["openapi_extra"] = {"parameters": _CONDITIONS}
        super().__init__(*args, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            exact = _ExactRequest(request.scope, request.receive)
            response = await handle(exact)
            if etag := getattr(exact.state, "etag", None):
                response.headers["ETag"] = etag
            return response

        return handle_exactly


def exact_response(document: object, status: int = 200) -> Response:
    content = document.model_dump() if isinstance(document, BaseModel) else document
    return Response(exact_json.dumps(content), status, media_type="application/json")
