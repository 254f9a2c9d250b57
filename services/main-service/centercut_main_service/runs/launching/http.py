"""A batch job of the kind `http`: one POST, never repeated or redirected."""

import asyncio
import ssl
from contextlib import suppress
from functools import cache

import httpx

from centercut_main_service.runs.launching.launch import Launch, Result, outcome_unknown, unless_stopped
from centercut_main_service.runs.transitions import SUCCEEDED, Ending
from centercut_shared.platform.loops import cancel
from centercut_shared.platform.secrets import MissingSecret

CONNECT_TIMEOUT_S = 10
# The status is the result. The body is only shown, so it is not worth a long wait.
BODY_TIMEOUT_S = 5


async def perform(launch: Launch) -> Result:
    call = asyncio.create_task(_call(launch))
    try:
        return call.result() if await unless_stopped(launch, call) else Result(None)
    finally:
        await cancel(call)


async def _call(launch: Launch) -> Result:
    assert launch.job.url is not None
    secrets = launch.output.secrets
    try:
        url = secrets.fill_url(launch.job.url)
        headers = {name: secrets.fill(value) for name, value in (launch.job.headers or {}).items()}
    except MissingSecret as missing:
        return Result(Ending.failed(f"Nothing was sent: in main-service, {missing}."))
    headers |= {"X-Centercut-Run": str(launch.run_id), "Accept-Encoding": "identity"}
    if launch.processing_date:
        headers["X-Centercut-Processing-Date"] = str(launch.processing_date)
    encoded = {name.encode(): value.strip().encode() for name, value in headers.items()}
    timeout = httpx.Timeout(None, connect=CONNECT_TIMEOUT_S)
    try:
        async with (
            httpx.AsyncClient(timeout=timeout, verify=_ssl_context(), trust_env=False) as client,
            client.stream("POST", url, json=launch.params, headers=encoded) as response,
        ):
            await _keep_body(launch, response)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
        return Result(Ending.failed(f"Nothing was sent: no connection ({str(error) or 'timed out'})."))
    except httpx.TransportError as error:
        return Result(outcome_unknown(f"the call got no answer ({type(error).__name__})"))
    return Result(_ending(response.status_code), http_status=response.status_code)


def _ending(status: int) -> Ending:
    if 200 <= status < 300:
        return SUCCEEDED
    # A gateway says these of work that may be under way. A 500 is the job's own error, like an exit code.
    if status in (408, 499) or status > 501:
        return outcome_unknown(f"the answer was HTTP {status}")
    if status < 400:
        return Ending.failed(f"The answer was HTTP {status}, and a redirect is not followed.")
    return Ending.failed(f"The answer was HTTP {status}.", "errors")


async def _keep_body(launch: Launch, response: httpx.Response) -> None:
    with suppress(TimeoutError, httpx.TransportError):
        async with asyncio.timeout(BODY_TIMEOUT_S):
            async for data in response.aiter_raw():
                launch.output.add(data)


@cache
def _ssl_context() -> ssl.SSLContext:
    """Making one takes tens of milliseconds. It honours SSL_CERT_FILE, for a private CA."""
    return httpx.create_ssl_context()
