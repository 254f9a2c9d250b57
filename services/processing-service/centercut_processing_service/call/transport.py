"""One HTTP exchange, with no resend, redirect or cookie, that tells whether the request may have left."""

import re
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct
from pyreqwest.client import Client, ClientBuilder
from pyreqwest.exceptions import RequestError, RequestTimeoutError
from pyreqwest.proxy import ProxyBuilder
from pyreqwest.request import RequestBuilder
from pyreqwest.response import Response

from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.replies.content import Reply

# As much of a reply as is read, to find its result code. The rest is dropped with the connection.
MAX_REPLY_BYTES = 256 * 1024
# pyreqwest raises ConnectError for a line cut after the request too, and ConnectTimeoutError for a
# reply that never comes. Only this cause, from its connector, proves that nothing was sent.
_NEVER_CONNECTED = "client error (Connect)"
# A server sends these alerts only while it shakes hands, so it has read no request.
_REFUSED_CERTIFICATE = re.compile(r"received fatal alert: (\w*Certificate\w*|UnknownCA|AccessDenied)$")
_REFUSED_BY_PROXY = "proxy authorization required"
_USUAL_HEADERS = ("retry-after", "location")
_NO_HEADERS: Mapping[str, str | None] = {}


class NoConnection(Struct):
    reason: str

    def interruption(self) -> Interrupted:
        if _REFUSED_CERTIFICATE.search(self.reason):
            return refused_certificate(self.reason)
        if _REFUSED_BY_PROXY in self.reason:
            return Interrupted(Trouble.MISCONFIGURED, f"the proxy refuses the call: {self.reason}")
        return Interrupted(Trouble.BUSY, f"no connection: {self.reason}")


class NoAnswer(Struct):
    code: str
    reason: str


Exchange = Reply | NoConnection | NoAnswer


def refused_certificate(how: str) -> Interrupted:
    reason = f"the server refuses the client certificate in tls.cert_file, or wants one ({how})"
    return Interrupted(Trouble.MISCONFIGURED, reason)


def open_client(service: OnlineService, proxy: str | None, headers: dict[str, str]) -> Client:
    # Replies are short: compressing them would cost both sides more than it saves. One that comes packed
    # all the same is unpacked, or a refusal would pass for a success.
    builder = (
        ClientBuilder()
        .default_headers({"user-agent": "centercut", "accept-encoding": "identity", **headers})
        .no_proxy()
        .follow_redirects(False)
        .default_cookie_store(False)
        .http1_only()
        .gzip(True)
        .brotli(True)
        .zstd(True)
        .deflate(True)
        .timeout(timedelta(seconds=service.timeout_s))
        # Well inside the total, whose expiry cannot tell whether a connection was ever made.
        .connect_timeout(timedelta(seconds=min(service.timeout_s / 2, 10)))
        # Before any server drops it: a request that meets a closing connection would be a false doubt.
        .pool_idle_timeout(timedelta(seconds=1))
    )
    if proxy:
        builder = builder.proxy(ProxyBuilder.all(proxy))
        # Some proxies hang up after each plain call without saying so, and the next would be a false doubt.
        if urlsplit(service.url).scheme == "http":
            builder = builder.pool_max_idle_per_host(0)
    try:
        if service.tls and service.tls.ca_file:
            builder = builder.add_root_certificate_pem(Path(service.tls.ca_file).read_bytes())
        if service.tls and service.tls.cert_file:
            files = filter(None, (service.tls.cert_file, service.tls.key_file))
            builder = builder.identity_pem(b"\n".join(Path(file).read_bytes() for file in files))
        return builder.build()
    except (OSError, ValueError) as error:
        raise Interrupted(Trouble.BROKEN, f"the tls files cannot be used: {error}") from None


async def exchange(request: RequestBuilder, url: str = "", header_names: tuple[str, ...] = ()) -> Exchange:
    try:
        async with request.streamed_read_buffer_limit(MAX_REPLY_BYTES).build_streamed() as response:
            body = await response.body_reader.read(MAX_REPLY_BYTES)
            status, headers = response.status, _NO_HEADERS
            if header_names or status >= 300:
                headers = {name: _header(response, name) for name in (*_USUAL_HEADERS, *header_names)}
            return Reply(status, body.to_bytes() if body else b"", headers, url)
    except RequestError as error:
        # The first cause repeats the URL, which holds record fields.
        causes = [cause["message"] for cause in error.details["causes"] or ()][1:]
        reason = causes[-1] if causes else error.message
        if _NEVER_CONNECTED in causes or _REFUSED_CERTIFICATE.search(reason):
            return NoConnection(reason)
        return NoAnswer("TIMEOUT" if isinstance(error, RequestTimeoutError) else "CONNECTION_LOST", reason)


def _header(response: Response, name: str) -> str | None:
    try:
        return response.get_header(name)
    except ValueError:  # It is there, but is not ASCII.
        return ""
