"""One HTTP exchange with an online service, which tells whether the request may have left."""

import os
import re
import ssl
import string
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO
from urllib.parse import quote, urlsplit

import certifi
import pycurl
from msgspec import Struct

from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.online_service import OnlineService, Tls
from centercut_shared.platform import curl
from centercut_shared.replies.content import Reply

# As much of a reply as is read, to find its result code. The rest is dropped with the connection.
MAX_REPLY_BYTES = 256 * 1024
_BYTES_A_RESULT, _MOST_BYTES_A_BATCH = 32 * 1024, 32 * 2**20
# A server sends these alerts only while it shakes hands, so it has read no request.
_REFUSED_CERTIFICATE = re.compile(r"alert (\w* ?certificate ?\w*|unknown ca|access denied)")
_REFUSED_BY_PROXY = "proxy authorization required"


class NoConnection(Struct):
    reason: str

    def interruption(self) -> Interrupted:
        if _REFUSED_CERTIFICATE.search(self.reason):
            return refused_certificate(self.reason)
        if self.reason == _REFUSED_BY_PROXY:
            return Interrupted(Trouble.MISCONFIGURED, f"the proxy refuses the call: {self.reason}")
        return Interrupted(Trouble.BUSY, f"no connection: {self.reason}")


class NoAnswer(Struct):
    code: str
    reason: str


Exchange = Reply | NoConnection | NoAnswer


def refused_certificate(how: str) -> Interrupted:
    reason = f"the server refuses the client certificate in tls.cert_file, or wants one ({how})"
    return Interrupted(Trouble.MISCONFIGURED, reason)


class Transport:
    def __init__(
        self,
        service: OnlineService,
        proxy: str | None,
        headers: Mapping[str, str],
        options: curl.Options | None = None,
    ) -> None:
        self._timeout_s = service.timeout_s
        self._most_bytes = max(
            MAX_REPLY_BYTES, min(service.batch_size * _BYTES_A_RESULT, _MOST_BYTES_A_BATCH)
        )
        self._roots: IO[bytes] | None = None
        try:
            tls_options = self._tls_options(service.tls or Tls())
        except (OSError, ValueError) as error:
            raise Interrupted(Trouble.BROKEN, f"the tls files cannot be used: {error}") from None
        # As a header among the others, an AWS signature would cover it, which AWS's own clients avoid.
        agent = (headers := dict(headers)).pop("user-agent", "centercut").encode()
        self._client = curl.Client(
            headers,
            connect_timeout_s=min(service.timeout_s / 2, 10),
            # Before any server drops it: a request that meets a closing connection would be a false doubt.
            idle_s=1,
            most_bytes=self._most_bytes,
            options={
                pycurl.USERAGENT: agent,
                **tls_options,
                **_proxy_options(proxy, service.url),
                **(options or {}),
            },
        )

    async def exchange(self, method: str, url: str, headers: curl.Headers, body: bytes | None) -> Exchange:
        answer = await self._client.request(method, in_ascii(url), headers, body, self._timeout_s)
        if isinstance(answer, curl.Failure):
            return _without_reply(answer)
        reply = Reply(answer.status, answer.body, answer.headers, url)
        return self._unpacked(reply) if "content-encoding" in reply.headers else reply

    def close(self) -> None:
        self._client.close()
        if self._roots:
            self._roots.close()

    def _unpacked(self, reply: Reply) -> Exchange:
        """Not left to libcurl, which lacks zstd, and drops a reply that names a charset as its encoding."""
        from urllib3 import HTTPResponse
        from urllib3.exceptions import DecodeError

        coding = reply.headers["content-encoding"]
        packed = HTTPResponse(BytesIO(reply.body), {"content-encoding": coding}, preload_content=False)
        try:
            reply.body = packed.read(self._most_bytes)
        except DecodeError:
            return NoAnswer("CONNECTION_LOST", f"the reply, HTTP {reply.status}, could not be unpacked")
        return reply

    def _tls_options(self, tls: Tls) -> curl.Options:
        """Each file is tried here, where a fault can be told from a service that is down."""
        trial = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        roots = ssl.get_default_verify_paths().cafile or certifi.where()
        if tls.ca_file:
            trial.load_verify_locations(tls.ca_file)
            # libcurl takes one file of roots. Given as bytes, they would be parsed for each connection.
            self._roots = NamedTemporaryFile(prefix="centercut-roots-", buffering=0)  # noqa: SIM115
            self._roots.write(b"\n".join(Path(file).read_bytes() for file in (roots, tls.ca_file)))
            roots = self._roots.name
        # So they are beside a folder, which is therefore used only if someone has named it.
        folder = os.environ.get("SSL_CERT_DIR")
        options: dict[int, object] = {pycurl.CAINFO: roots, pycurl.CAPATH: folder}
        options |= {pycurl.PROXY_CAINFO: roots, pycurl.PROXY_CAPATH: folder}
        if tls.cert_file:
            trial.load_cert_chain(tls.cert_file, tls.key_file, password="")
            options |= {pycurl.SSLCERT: tls.cert_file, pycurl.SSLKEY: tls.key_file or tls.cert_file}
        return options


def in_ascii(url: str) -> str:
    """The URL as it is sent, if its host or its own text is in another script."""
    if url.isascii():
        return url
    host = urlsplit(url).netloc
    with suppress(UnicodeError):  # No such name can be found, which the call then reports.
        url = url.replace(host, host.encode("idna").decode(), 1)
    return quote(url, safe=string.punctuation)


def _proxy_options(proxy: str | None, url: str) -> curl.Options:
    if proxy is None:
        return {}
    address = urlsplit(proxy)
    return {
        pycurl.PROXY: proxy,
        pycurl.PROXYPORT: address.port or (443 if address.scheme == "https" else 80),
        # Some proxies hang up after each plain call without saying so, and the next would be a false doubt.
        pycurl.FORBID_REUSE: urlsplit(url).scheme == "http",
    }


def _without_reply(failure: curl.Failure) -> Exchange:
    if failure.may_have_left and not _REFUSED_CERTIFICATE.search(failure.reason):
        return NoAnswer("TIMEOUT" if failure.is_timeout else "CONNECTION_LOST", failure.reason)
    return NoConnection(_REFUSED_BY_PROXY if failure.tunnel_status == 407 else failure.reason)
