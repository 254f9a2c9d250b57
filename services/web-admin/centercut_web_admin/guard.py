"""What every route of Web Admin goes through: the check against other sites, and the handling of refusals."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.routing import APIRoute

from centercut import CentercutError, Refused, Unreachable
from centercut_shared.contracts.problems import Forbidden, Invalid, Problem, Unavailable
from centercut_shared.platform.error_responses import response_to
from centercut_web_admin.rendering import render
from centercut_web_admin.words import refusal_in_plain_words

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

SIGN_IN = "/admin/sign-in"
# Only a script of our own origin can send this header: any other would need a CORS permit, and gets none.
# SameSite alone would let in another port of this host, and comparing Origin with Host fails behind proxies.
SCRIPT_HEADER = "X-Centercut-Page"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TITLES: dict[int, str] = {
    HTTPStatus.FORBIDDEN: "You may not open this page",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.UNPROCESSABLE_ENTITY: "This address has a mistake",
}


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            response = await _answer(request, handle)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded


def page_router(prefix: str = "/admin") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=GuardedRoute, include_in_schema=False)


def is_https(request: Request) -> bool:
    """Whether the page came by HTTPS. It takes the browser's word, since TLS usually ends at a proxy."""
    return request.headers.get("origin", "").startswith("https://")


async def _answer(request: Request, handle: Handler) -> Response:
    if request.method not in ("GET", "HEAD") and not _is_from_our_script(request):
        return response_to(
            Forbidden("Changes are taken only from Web Admin's own pages, with JavaScript on.")
        )
    try:
        return await handle(request)
    except RequestValidationError as error:
        return _explain(request, Invalid.from_pydantic(error.errors()))
    except Unreachable as error:  # Its own text has the API's inner address, which is no visitor's business.
        return _explain(
            request, Unavailable(f"centercut's API did not answer ({error.cause}).{error.advice}")
        )
    except (Refused, Problem) as trouble:
        return _explain(request, trouble)
    except CentercutError as error:  # An answer of a newer release, in a rolling upgrade.
        return _explain(request, Unavailable(str(error)))


def _is_from_our_script(request: Request) -> bool:
    site = request.headers.get("sec-fetch-site", "same-origin")
    return SCRIPT_HEADER in request.headers and site == "same-origin"


def _explain(request: Request, trouble: Refused | Problem) -> Response:
    is_signed_out = trouble.status == HTTPStatus.UNAUTHORIZED and request.url.path != SIGN_IN
    detail, errors = refusal_in_plain_words(trouble.detail, trouble.errors)
    if SCRIPT_HEADER in request.headers:
        # Status 200, since browsers log any other as an error, and a mistyped field is none.
        problem = {"status": trouble.status, "code": trouble.code, "detail": detail, "errors": errors}
        return JSONResponse({"problem": problem, "signed_out": is_signed_out})
    if is_signed_out:
        back = f"{request.url.path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': back})}", HTTPStatus.SEE_OTHER)
    title = _TITLES.get(trouble.status, "This page cannot be shown")
    return HTMLResponse(render(request, "problem.html", title=title, detail=detail), trouble.status)
