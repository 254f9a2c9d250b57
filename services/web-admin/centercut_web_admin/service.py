"""Web Admin as a service: its pages, and the connections that they share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from anyio import to_thread
from fastapi import FastAPI, Response

from centercut_shared.contracts.problems import NotFound
from centercut_shared.platform.runtime import Runtime, Service
from centercut_web_admin.definitions import editors, trying_replies
from centercut_web_admin.guard import page_router
from centercut_web_admin.pages import (
    acceptances,
    actions,
    administration,
    executions,
    files,
    jobs,
    registering,
    runs,
    sign_in,
    today,
)
from centercut_web_admin.session import SignedIn

# The client blocks, so each page is made on a thread, and an upload holds one until its answer comes.
# With the default of 40, a few slow calls would keep every other viewer waiting.
MAX_THREADS = 1000

rest = page_router("")
# Definitions come last, since their lists take any first segment.
PAGES = (
    sign_in,
    today,
    executions,
    actions,
    registering,
    files,
    acceptances,
    jobs,
    runs,
    administration,
    trying_replies,
    editors,
)


@rest.get("/admin/{anything:path}")
def no_such_page(_: SignedIn, anything: str) -> Response:
    if not anything:
        return sign_in.home()
    raise NotFound("There is no such page.")


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = MAX_THREADS
    # All users share these connections, so they have no token of their own and keep no cookie.
    with httpx.Client(
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=16),
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        trust_env=False,
    ) as http:
        app.state.web_admin_http = http
        yield


def is_page(path: str) -> bool:
    return path in ("/", "/admin") or path.startswith("/admin/")


service = Service("web-admin", [*(pages.router for pages in PAGES), rest], lifespan, is_public=is_page)
