"""What needs no token: signing in with one or at the company's identity provider, and the static files."""

import re
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated
from urllib.parse import quote, unquote, urlencode

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.staticfiles import StaticFiles

from centercut import Refused
from centercut_shared.contracts.problems import Forbidden, Invalid, NotFound, Problem
from centercut_shared.platform.access import caller_for
from centercut_shared.platform.runtime import CurrentRuntime, Runtime
from centercut_shared.platform.sign_in import sessions
from centercut_shared.platform.sign_in.attempt import Attempt
from centercut_web_admin.guard import SIGN_IN, is_https, page_router
from centercut_web_admin.rendering import render
from centercut_web_admin.session import COOKIE, Posted, Session, done

router = page_router("")

SESSION_S = 12 * 3600
# A cookie that makes the identity provider ask anew, since the next user may be someone else.
SIGNED_OUT = "centercut_signed_out"
_OWN_PAGE = re.compile(r"/admin([/?][!-~]*)?")
ATTEMPT = "centercut_attempt"
ATTEMPT_S = 600

_static = StaticFiles(packages=[("centercut_web_admin", "static")])


def _own_page(address: str) -> str:
    return address if _OWN_PAGE.fullmatch(address) else "/admin"


@router.get("/")
def home() -> Response:
    return RedirectResponse("/admin")


@router.get("/admin/static/{name}")
async def static_file(request: Request, name: str) -> Response:
    response = await _static.get_response(name, request.scope)
    response.headers["Cache-Control"] = "no-cache"
    return response


@router.get("/admin/sign-in")
def sign_in_page(request: Request, runtime: CurrentRuntime, next: str = "") -> Response:
    return HTMLResponse(render(request, "sign_in.html", next=next, company=runtime.settings.signs_people_in))


@router.post("/admin/sign-in")
def sign_in(request: Request, form: Posted) -> Response:
    token, back = form.text("token").strip(), form.text("next")
    Session.of(request, token)
    response = done(go=_own_page(back))
    response.set_cookie(
        COOKIE,
        quote(token, safe=""),
        max_age=SESSION_S,
        path="/admin",
        secure=is_https(request),
        httponly=True,
        samesite="strict",
    )
    return response


@router.post("/admin/sign-out")
def sign_out(request: Request) -> Response:
    response = done(go=SIGN_IN)
    if (token := request.cookies.get(COOKIE, "")).startswith(sessions.PREFIX):
        with suppress(Refused):  # It has ended already.
            Session.of(request, token).client.sign_out()
        response.set_cookie(SIGNED_OUT, "1", max_age=SESSION_S, path=SIGN_IN, httponly=True)
    response.delete_cookie(COOKIE, "/admin", secure=is_https(request), httponly=True, samesite="strict")
    return response


@router.get(f"{SIGN_IN}/company")
async def go_to_provider(
    request: Request,
    runtime: CurrentRuntime,
    next: Annotated[str, Query(max_length=1000)] = "",
    port: Annotated[int | None, Query(ge=1024, le=65_535)] = None,
    challenge: Annotated[str | None, Query(pattern=r"^[0-9a-f]{64}$")] = None,
    moved: bool = False,
) -> Response:
    _check_is_offered(runtime)
    from centercut_shared.platform.sign_in import code_flow

    if (port is None) != (challenge is None):
        raise Invalid("port and challenge go together. Run `centercut login` again.")
    # The attempt's cookie must be of the host that the provider returns to. Once, as a proxy may change Host.
    if not moved and _own_url(request) != _seen_url(request):
        there = f"{_own_url(request)}{SIGN_IN}/company?{request.url.query}&moved=true"
        return RedirectResponse(there, HTTPStatus.SEE_OTHER)
    # The provider returns only to an address that is registered there, so a false Host gains nothing.
    callback = f"{_own_url(request)}{SIGN_IN}/callback"
    attempt = Attempt(redirect_uri=callback, next=_own_page(next), port=port, challenge=challenge)
    address = await code_flow.address_for(runtime.provider, attempt, ask_again=SIGNED_OUT in request.cookies)
    response = RedirectResponse(address, HTTPStatus.SEE_OTHER)
    _keep(request, response, ATTEMPT, quote(attempt.model_dump_json(), safe=""), ATTEMPT_S, SIGN_IN)
    return response


@router.get(f"{SIGN_IN}/callback")
async def return_from_provider(
    request: Request, runtime: CurrentRuntime, state: str = "", code: str = "", error: str = ""
) -> Response:
    _check_is_offered(runtime)
    attempt, hours = _attempt_of(request, state), runtime.settings.oidc_session_hours
    try:
        person = await _admit(runtime, attempt, code, error)
    except Problem as refusal:
        if not attempt.port:
            raise
        return _to_command_line(attempt, error=refusal.detail)
    token = await sessions.begin(runtime.db, person, hours, attempt.challenge)
    if attempt.port:
        response = _to_command_line(attempt, code=token)
    else:
        response = RedirectResponse(_own_page(attempt.next), HTTPStatus.SEE_OTHER)
        _keep(request, response, COOKIE, token, round(hours * 3600), "/admin")
    for used in (ATTEMPT, SIGNED_OUT):
        response.delete_cookie(used, SIGN_IN)
    return response


async def _admit(runtime: Runtime, attempt: Attempt, code: str, error: str) -> sessions.Person:
    from centercut_shared.platform.sign_in import code_flow

    if not code:
        raise Forbidden(f"The identity provider refused the sign-in: {error[:100] or 'it sent no code'}")
    person = await code_flow.redeem(runtime.provider, attempt, code)
    caller_for(runtime.settings, person)
    return person


def _to_command_line(attempt: Attempt, **outcome: str) -> Response:
    back = f"http://127.0.0.1:{attempt.port}/{attempt.challenge}?{urlencode(outcome)}"
    return RedirectResponse(back, HTTPStatus.SEE_OTHER)


def _check_is_offered(runtime: Runtime) -> None:
    if not runtime.settings.signs_people_in:
        raise NotFound("This installation has no identity provider. Use a token.")


def _attempt_of(request: Request, state: str) -> Attempt:
    try:
        attempt = Attempt.model_validate_json(unquote(request.cookies.get(ATTEMPT, "")))
    except ValueError:
        attempt = None
    if attempt is None or attempt.state != state:
        raise Forbidden("This sign-in was not begun in this browser, or is too old. Sign in again.")
    return attempt


def _own_url(request: Request) -> str:
    """Web Admin's public URL.

    The chart says http where TLS ends before its ingress, but a browser that came by https stays with that.
    """
    seen = _seen_url(request)
    public = str(request.app.state.runtime.settings.public_url or seen).rstrip("/")
    return seen if seen == public.replace("http://", "https://", 1) else public


def _seen_url(request: Request) -> str:
    """The URL as the browser knows it. TLS usually ends at a proxy, and a navigation has no Origin."""
    is_https = request.headers.get("x-forwarded-proto", request.url.scheme).startswith("https")
    return f"{'https' if is_https else 'http'}://{request.url.netloc}"


def _keep(request: Request, response: Response, name: str, value: str, seconds: int, path: str) -> None:
    """Sets a cookie. It is Lax, or it would not come with the return from the provider."""
    secure = _own_url(request).startswith("https://")
    response.set_cookie(name, value, max_age=seconds, path=path, secure=secure, httponly=True, samesite="lax")
