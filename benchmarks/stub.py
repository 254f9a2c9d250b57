"""An online service too cheap to be the bottleneck. `/count` says how many records it has taken.

`POST /N` answers after N ms. `/batch` takes a list of records, as does `/limited`, with a limit on calls.
"""

import asyncio
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httptools
import httpx
import uvloop

from tests.harness.waiting import free_port, until

_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b"
_OK = _HEAD % (13, b'{"code":"OK"}')
_REFUSED = _HEAD.replace(b"200 OK", b"422 Unprocessable") % (19, b'{"code":"NO_FUNDS"}')
_BUSY = _HEAD.replace(b"200 OK", b"429 Too Many Requests") % (2, b"{}")
CALLS_A_SECOND, _BURST = 100, 10
_JSON = b'{"result":{"state":"BOOKED","id":"T20270101000042"}}'
_XML = b"""<?xml version="1.0" encoding="UTF-8"?>
<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">
<s:Body><result xmlns="urn:bank"><state>BOOKED</state><id>T20270101000042</id></result></s:Body>
</s:Envelope>"""
_PENDING, _PAID = (b'{"id":"po_%d","status":"' + status + b'"}' for status in (b"pending", b"paid"))
_AT_ONCE = {
    b"/0": _OK,
    b"/json": _HEAD % (len(_JSON), _JSON),
    b"/xml": _HEAD.replace(b"application/json", b"text/xml") % (len(_XML), _XML),
}


class Stub(asyncio.Protocol):
    posts = 0
    # The limit's bucket is full at this time.
    full_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._write = transport.write
        self._parser = httptools.HttpRequestParser(self)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._url, self._body = url, b""

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        if self._url == b"/count":
            count = b"%d" % Stub.posts
            self._write(_HEAD % (len(count), count))
            return
        if self._url in (b"/batch", b"/limited"):
            self._write(self._take_batch() if self._url == b"/batch" or self._is_within_limit() else _BUSY)
            return
        if self._url.startswith(b"/later/po_"):
            self._write(_HEAD % (len(paid := _PAID % int(self._url[10:])), paid))
            return
        Stub.posts += 1
        if answer := _AT_ONCE.get(self._url):
            self._write(answer)
        elif self._url == b"/later":
            self._write(_HEAD % (len(pending := _PENDING % Stub.posts), pending))
        elif self._url == b"/half":
            self._write(_REFUSED if Stub.posts % 2 else _OK)
        else:
            asyncio.get_running_loop().call_later(int(self._url[1:]) / 1000, self._answer_late)

    def _take_batch(self) -> bytes:
        Stub.posts += (count := self._body.count(b"{"))
        results = b"[%b]" % b",".join([b'{"code":"OK"}'] * count)
        return _HEAD % (len(results), results)

    def _is_within_limit(self) -> bool:
        now = time.monotonic()
        if has_room := Stub.full_at - now <= (_BURST - 1) / CALLS_A_SECOND:
            Stub.full_at = max(Stub.full_at, now) + 1 / CALLS_A_SECOND
        return has_room

    def _answer_late(self) -> None:
        if not self._transport.is_closing():
            self._write(_OK)


def posts_received(url: str) -> int | None:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/count", trust_env=False).json()
    return None


@contextmanager
def running_stub() -> Iterator[str]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([sys.executable, "-m", __name__, str(port)]) as process:
        try:
            until(lambda: posts_received(url) is not None)
            yield url
        finally:
            process.kill()


async def _serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(Stub, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve(int(sys.argv[1])))
