"""The one place where errors become RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

import asyncpg
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from centercut_shared.contracts.problems import Invalid, Problem, ProblemCode, TooLarge, Unavailable
from centercut_shared.platform.conditions import Previewed
from centercut_shared.platform.database import UNREACHABLE

log = logging.getLogger(__name__)


# For the refusals that the framework makes itself.
_CODE_OF_STATUS = {
    HTTPStatus.NOT_FOUND: ProblemCode.NOT_FOUND,
    HTTPStatus.METHOD_NOT_ALLOWED: ProblemCode.METHOD_NOT_ALLOWED,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: ProblemCode.TOO_LARGE,
    HTTPStatus.UNAUTHORIZED: ProblemCode.UNAUTHENTICATED,
}


def response_to(problem: Problem, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return problem_response(problem.status, problem, headers)


def problem_response(status: int, problem: Problem, headers: Mapping[str, str] | None = None) -> JSONResponse:
    document: dict[str, object] = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": problem.code,
        "detail": problem.detail,
        "remedies": [remedy.model_dump(mode="json") for remedy in problem.remedies],
        **problem.extensions,
    }
    if problem.errors:
        document["errors"] = problem.errors
    if status == HTTPStatus.UNAUTHORIZED:
        headers = {"WWW-Authenticate": "Bearer"}
    return JSONResponse(document, status, headers, media_type="application/problem+json")


async def respond_to_error(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Problem():
            return response_to(error)
        case Previewed():
            return error.response()
        case RequestValidationError():
            return response_to(Invalid.from_pydantic(error.errors()))
        case HTTPException():
            code = _CODE_OF_STATUS.get(HTTPStatus(error.status_code), ProblemCode.INVALID)
            return problem_response(error.status_code, Problem(error.detail, code=code), error.headers)
        case asyncpg.DataError():
            return response_to(Invalid(f"A value cannot be stored or looked up: {error}"))
        case _ if isinstance(error, UNREACHABLE):
            cause = await request.app.state.runtime.inspector.cause_of(error)
            log.warning("database unreachable", extra={"error": repr(error), "cause": cause})
            detail = f"The database cannot go on: {cause}." if cause else "The database cannot be reached."
            return response_to(
                Unavailable(detail, code=ProblemCode.DATABASE_UNAVAILABLE), {"Retry-After": "1"}
            )
    detail = "An unexpected error; the service's log has the details."
    return problem_response(500, Problem(detail, code=ProblemCode.INTERNAL_ERROR))


def handle_problems(app: FastAPI) -> None:
    for kind in (
        Problem,
        Previewed,
        RequestValidationError,
        HTTPException,
        asyncpg.DataError,
        *UNREACHABLE,
        Exception,
    ):
        app.add_exception_handler(kind, respond_to_error)


@dataclass
class TooLargeAsProblem:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_replaced = False

        async def replace(message: Message) -> None:
            nonlocal is_replaced
            if message.get("status") == 413 and b"text/plain" in dict(message["headers"])[b"content-type"]:
                is_replaced = True
                limit = scope.get("starlette.max_body_size")
                size = f"{limit:,} bytes" if limit else "its limit"
                await response_to(TooLarge(f"The body is larger than {size}."))(scope, receive, send)
            if not is_replaced:
                await send(message)

        await self.app(scope, receive, replace)
