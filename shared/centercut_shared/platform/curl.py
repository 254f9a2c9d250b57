"""An HTTP/1.1 client on libcurl. It sends each request at most once, and knows whether it may have left.

It follows no redirect, keeps no cookie, and takes no proxy from the environment. It carries the two hot
paths, from the driver to the nodes and from the nodes to the online service, where httpx is too slow.
"""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

import pycurl
from msgspec import Struct

Headers = Iterable[tuple[str, str]]
# libcurl's options, such as pycurl.PROXY, with their values.
Options = Mapping[int, object]

_ALWAYS: Options = {
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
    pycurl.NOSIGNAL: True,
    pycurl.PROXY: "",
    pycurl.NOPROXY: "",
    pycurl.TCP_KEEPALIVE: True,
    pycurl.TCP_KEEPIDLE: 15,
    pycurl.TCP_KEEPINTVL: 15,
}
# By default the pool shrinks whenever few calls are under way, and the next burst connects anew.
_MOST_CONNECTIONS = 65_536


class Response(Struct, gc=False):
    status: int
    # By their names in lower case.
    headers: dict[str, str]
    body: bytes


class Failure(Struct):
    reason: str
    # If false, no connection was ever ready for the request, so none of it was sent.
    may_have_left: bool
    is_timeout: bool = False
    # A proxy's answer to the request for a tunnel.
    tunnel_status: int = 0


class Client:
    def __init__(
        self,
        headers: Mapping[str, str],
        *,
        connect_timeout_s: float,
        idle_s: int,
        most_bytes: int,
        options: Options | None = None,
    ) -> None:
        """`headers` go with each request that has none of the same name. All names are in lower case.

        A body is read up to `most_bytes`. A connection that has been idle for `idle_s` is not used again.
        """
        # An empty Expect keeps libcurl from asking for leave to send a large body.
        self._header_lines = {"expect": b"expect:"} | _lines(headers.items())
        self._most_bytes = most_bytes
        self._options = {
            **_ALWAYS,
            pycurl.CONNECTTIMEOUT_MS: _milliseconds(connect_timeout_s),
            pycurl.MAXAGE_CONN: idle_s,
            **(options or {}),
        }
        self._pump: _Pump | None = None
        self._spare: list[_Transfer] = []

    async def request(
        self, method: str, url: str, headers: Headers, body: bytes | None, timeout_s: float
    ) -> Response | Failure:
        pump = self._pump = self._pump or _Pump()
        transfer = (
            self._spare.pop() if self._spare else _Transfer(self._options | pump.options, self._most_bytes)
        )
        try:
            transfer.prepare(method, url, [*(self._header_lines | _lines(headers)).values()], body, timeout_s)
            return transfer.result(await pump.start(transfer.handle))
        finally:
            pump.forget(transfer.handle)
            self._spare.append(transfer)

    def close(self) -> None:
        if self._pump:
            self._pump.close()
        for transfer in self._spare:
            transfer.handle.close()
        self._pump, self._spare = None, []


# libcurl's code and words.
_Error = tuple[int, str]


class _Transfer:
    """One of libcurl's handles, which serves one request after another."""

    def __init__(self, options: Options, most_bytes: int) -> None:
        self.handle = pycurl.Curl()
        self._most_bytes = most_bytes
        self._target: tuple[str, str, float] | None = None
        self._head: list[bytes] = []
        self._body = bytearray()
        self._has_connected = False
        for option, value in options.items():
            self.handle.setopt(option, value)
        self.handle.setopt(pycurl.PREREQFUNCTION, self._before_sending)
        self.handle.setopt(pycurl.HEADERFUNCTION, self._head.append)
        self.handle.setopt(pycurl.WRITEFUNCTION, self._take)

    def prepare(
        self, method: str, url: str, headers: list[bytes], body: bytes | None, timeout_s: float
    ) -> None:
        setopt = self.handle.setopt
        if (target := (method, url, timeout_s)) != self._target:
            setopt(pycurl.CUSTOMREQUEST, method)
            setopt(pycurl.URL, url)
            setopt(pycurl.TIMEOUT_MS, _milliseconds(timeout_s))
            self._target = target
        setopt(pycurl.HTTPHEADER, headers)
        if body is None:
            setopt(pycurl.HTTPGET, True)
        else:
            setopt(pycurl.POSTFIELDS, body)
        self._has_connected = False
        self._body.clear()

    def result(self, error: _Error | None) -> Response | Failure:
        if error is None or len(self._body) > self._most_bytes:
            status = self.handle.getinfo(pycurl.RESPONSE_CODE)
            return Response(
                status, dict(map(_field, self._head[1:-1])), bytes(self._body[: self._most_bytes])
            )
        code, reason = error
        if code == pycurl.E_ABORTED_BY_CALLBACK:
            reason = "the connection was closed before an answer came"
        is_timeout = code == pycurl.E_OPERATION_TIMEDOUT
        return Failure(reason, self._has_connected, is_timeout, self.handle.getinfo(pycurl.HTTP_CONNECTCODE))

    def _before_sending(self, *_: object) -> int:
        """libcurl calls this once it has a connection, and before it sends anything of the request.

        If a reused connection dies before any answer, libcurl sends the request again, whatever its method.
        The server may have acted on the first, so the second is stopped here.
        """
        if self._has_connected:
            return pycurl.PREREQFUNC_ABORT
        self._has_connected = True
        self._head.clear()
        return pycurl.PREREQFUNC_OK

    def _take(self, data: bytes) -> int | None:
        """Past the limit, the rest of a body is dropped with its connection."""
        self._body += data
        return 0 if len(self._body) > self._most_bytes else None


class _Pump:
    """Lets the event loop move libcurl's transfers on, whenever a socket is ready or a timer is due."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, _MOST_CONNECTIONS)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._ends: dict[pycurl.Curl, asyncio.Future[_Error | None]] = {}
        # For each socket in the event loop, what is watched: POLL_IN, POLL_OUT or both.
        self._watched: dict[int, int] = {}
        # libcurl lets go of a connection after each request. To take it out of the event loop and put it
        # back would be a fifth of a call's cost, so it stays there until it stirs or is closed.
        self._connections: set[int] = set()
        self._resting: set[int] = set()
        self._is_step_due = False
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = float("inf")
        self.options: dict[int, Callable[..., int]] = {
            pycurl.SOCKOPTFUNCTION: self._opened,
            pycurl.CLOSESOCKETFUNCTION: self._close_socket,
        }

    def start(self, handle: pycurl.Curl) -> "asyncio.Future[_Error | None]":
        self._multi.add_handle(handle)
        end = self._ends[handle] = self._loop.create_future()
        self._step_soon()
        return end

    def forget(self, handle: pycurl.Curl) -> None:
        """Breaks its transfer off, if that has not ended."""
        if self._ends.pop(handle, None):
            self._multi.remove_handle(handle)

    def close(self) -> None:
        for handle, end in list(self._ends.items()):
            self.forget(handle)
            end.cancel()
        for socket in list(self._watched):
            self._unwatch(socket)
        if self._timer:
            self._timer.cancel()
        self._multi.close()

    def _step_soon(self) -> None:
        if not self._is_step_due:
            self._is_step_due = True
            self._loop.call_soon(self._step)

    def _step(self) -> None:
        """Begins the new transfers, and reports those that have ended: once for all of a pass of the loop."""
        self._is_step_due = False
        if self._multi.closed:
            return
        self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, completed, failed = self._multi.info_read()
        for handle in completed:
            self._end(handle, None)
        for handle, code, reason in failed:
            self._end(handle, (code, reason))
        if (wait_ms := self._multi.timeout()) >= 0 and (
            due := self._loop.time() + wait_ms / 1000
        ) < self._timer_due:
            if self._timer:
                self._timer.cancel()
            self._timer, self._timer_due = self._loop.call_at(due, self._ring), due

    def _ring(self) -> None:
        self._timer, self._timer_due = None, float("inf")
        self._step_soon()

    def _end(self, handle: pycurl.Curl, error: _Error | None) -> None:
        self._multi.remove_handle(handle)
        if not (end := self._ends.pop(handle)).done():
            end.set_result(error)

    def _on_ready(self, socket: int, event: int) -> None:
        if socket in self._resting:
            self._unwatch(socket)
        else:
            self._multi.socket_action(socket, event)
            self._step_soon()

    def _watch(self, wanted: int, socket: int, *_: object) -> None:
        if wanted == pycurl.POLL_REMOVE and socket in self._connections:
            self._resting.add(socket)
        elif self._watched.get(socket) == wanted:
            self._resting.discard(socket)
        else:
            self._unwatch(socket)
            if wanted in (pycurl.POLL_IN, pycurl.POLL_INOUT):
                self._loop.add_reader(socket, self._on_ready, socket, pycurl.CSELECT_IN)
            if wanted in (pycurl.POLL_OUT, pycurl.POLL_INOUT):
                self._loop.add_writer(socket, self._on_ready, socket, pycurl.CSELECT_OUT)
            if wanted != pycurl.POLL_REMOVE:
                self._watched[socket] = wanted

    def _unwatch(self, socket: int) -> None:
        self._resting.discard(socket)
        if self._watched.pop(socket, None) is not None:
            self._loop.remove_reader(socket)
            self._loop.remove_writer(socket)

    def _opened(self, socket: int, _purpose: int) -> int:
        self._connections.add(socket)
        return 0

    def _close_socket(self, socket: int) -> int:
        self._connections.discard(socket)
        self._unwatch(socket)
        os.close(socket)
        return 0


def _lines(headers: Headers) -> dict[str, bytes]:
    """To libcurl, `name:` means that the header is left out, and `name;` that it is empty."""
    return {name: (f"{name}: {value}" if value else f"{name};").encode() for name, value in headers}


@lru_cache(maxsize=1024)
def _field(line: bytes) -> tuple[str, str]:
    """Cached, since most lines of one reply's head come again in the next."""
    name, _, value = line.decode("latin-1").partition(":")
    return name.lower(), value.strip()


def _milliseconds(seconds: float) -> int:
    """To libcurl, 0 means no limit."""
    return max(1, round(seconds * 1000))
