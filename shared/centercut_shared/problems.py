"""Errors that users see, and the one place where they become RFC 9457 problem documents."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, ClassVar

import asyncpg
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from centercut_shared.database import UNREACHABLE

log = logging.getLogger(__name__)


class Problem(Exception):
    """`errors` lists the faults one by one, each with a `field` or a `line`, and a `message`."""

    status: ClassVar[int]

    def __init__(self, detail: str, errors: Sequence[Mapping[str, object]] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = errors

    def response(self) -> JSONResponse:
        return problem_response(self.status, self.detail, self.errors)


class Unauthenticated(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422

    @classmethod
    def field(cls, name: str, message: str) -> "Invalid":
        return cls(f"{name}: {message}", [{"field": name, "message": message}])

    @classmethod
    def from_pydantic(cls, faults: Sequence[Mapping[str, Any]]) -> "Invalid":
        errors = [_describe(fault) for fault in faults[:20]]
        return cls("; ".join(f"{error['field']}: {error['message']}" for error in errors), errors)


class Unavailable(Problem):
    status = 503


class FieldError(ValueError):
    """For a model's validator that compares fields: names the one at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def _describe(fault: Mapping[str, Any]) -> dict[str, str]:
    path = list(fault["loc"])
    if path and path[0] in ("body", "query", "path", "header"):
        path.pop(0)
    cause = fault.get("ctx", {}).get("error")
    if fault["type"] == "json_invalid":
        return {"field": "body", "message": f"not valid JSON: {cause}"}
    if isinstance(cause, FieldError):
        path.append(cause.field)
    message = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"]
    return {"field": ".".join(map(str, path)) or "body", "message": message.removeprefix("Value error, ")}


def problem_response(
    status: int,
    detail: str,
    errors: Sequence[Mapping[str, object]] = (),
    headers: Mapping[str, str] | None = None,
) -> JSONResponse:
    document: dict[str, object] = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
    }
    if errors:
        document["errors"] = errors
    if status == HTTPStatus.UNAUTHORIZED:
        headers = {"WWW-Authenticate": "Bearer"}
    return JSONResponse(document, status, headers, media_type="application/problem+json")


async def respond_to_error(_: Request, error: Exception) -> JSONResponse:
    match error:
        case Problem():
            return error.response()
        case RequestValidationError():
            return Invalid.from_pydantic(error.errors()).response()
        case HTTPException():
            return problem_response(error.status_code, error.detail, headers=error.headers)
        case asyncpg.DataError():
            return Invalid(f"A value cannot be stored or looked up: {error}").response()
        case _ if isinstance(error, UNREACHABLE):
            log.warning("database unreachable", extra={"error": repr(error)})
            return problem_response(503, "The database cannot be reached.", headers={"Retry-After": "1"})
    return problem_response(500, "An unexpected error; the service's log has the details.")


def handle_problems(app: FastAPI) -> None:
    for kind in (Problem, RequestValidationError, HTTPException, asyncpg.DataError, *UNREACHABLE, Exception):
        app.add_exception_handler(kind, respond_to_error)
