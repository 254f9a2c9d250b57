"""Stand-ins for the two HTTP clients, on the simulated network."""

import httpx

from centercut_shared.platform import curl
from tests.simulation.network import Cut, Refused, Request


class HttpxTransport(httpx.AsyncBaseTransport):
    def __init__(self, network):
        self._network = network

    async def handle_async_request(self, request):
        limits = request.extensions["timeout"]
        sent = Request(request.method, str(request.url), dict(request.headers), await request.aread())
        try:
            reply = await self._network.exchange(sent, limits["read"], limits["connect"])
        except Refused:
            raise httpx.ConnectError("refused") from None
        except Cut:
            raise httpx.ReadError("reset") from None
        except TimeoutError:
            raise httpx.ReadTimeout("timed out") from None
        return httpx.Response(reply.status, headers=reply.headers, content=reply.body)


class CurlClient:
    def __init__(self, network, headers, *, connect_timeout_s, most_bytes, **_):
        self._network, self._headers = network, headers
        self._connect_timeout_s, self._most_bytes = connect_timeout_s, most_bytes

    async def request(self, method, url, headers, body, timeout_s):
        sent = Request(method, url, {**self._headers, **dict(headers)}, body or b"")
        try:
            reply = await self._network.exchange(sent, timeout_s, self._connect_timeout_s)
        except Refused:
            return curl.Failure("connection refused", may_have_left=False)
        except Cut:
            return curl.Failure("connection reset", may_have_left=True)
        except TimeoutError:
            return curl.Failure("timed out", may_have_left=True, is_timeout=True)
        return curl.Response(reply.status, reply.headers, reply.body[: self._most_bytes])

    def close(self):
        pass
