"""HTTP clients for calls between services."""

import ssl
from functools import cache

import httpx

from centercut_shared.settings import Settings


@cache
def _ssl_context() -> ssl.SSLContext:
    """Making one takes tens of milliseconds, and each thread has a client of its own."""
    return httpx.create_ssl_context()


def peer_client(settings: Settings, base_url: str = "", *, timeout_s: float | None = 5) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        base_url=base_url,
        headers={"Authorization": f"Bearer {settings.token.get_secret_value()}"},
        timeout=httpx.Timeout(timeout_s, connect=3),
        verify=_ssl_context(),
        trust_env=False,
    )
