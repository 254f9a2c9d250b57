"""Serves the models of a service that the simulation uses, in real time, and keeps a log of each.

`PUT /NAME` defines one, whose clock starts with its first `POST /NAME`. `GET /NAME` gives its log.
Its customers live in the model: they take turns at the same workers, but make no HTTP calls.
"""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import suppress

import httptools
import httpx
import uvloop

from tests.harness.waiting import free_port, until
from tests.pace.services import Service

_ANSWER = b"HTTP/1.1 %d -\r\n%bcontent-length: %d\r\n\r\n%b"


class Served:
    def __init__(self, traits: dict) -> None:
        self.model = Service(**traits)
        self.began: float | None = None
        self.in_flight = self.most_in_flight = 0
        # For each call: when it came, its status, and its job.
        self.calls: list[tuple[float, int, str]] = []

    def log(self) -> dict:
        return {"calls": self.calls, "customers": self.model.served, "most_in_flight": self.most_in_flight}


class Connection(asyncio.Protocol):
    served: dict[bytes, Served] = {}  # noqa: RUF012

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._parser = httptools.HttpRequestParser(self)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._name, self._body, self._job, self._record = url, b"", "", 0

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"x-centercut-job":
            self._job = value.decode()
        elif name.lower() == b"x-centercut-record":
            self._record = int(value)

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        method = self._parser.get_method()
        if method == b"PUT":
            self.served[self._name] = Served(json.loads(self._body))
            self._answer(200)
        elif self._name == b"/health":
            self._answer(200)
        elif self._name not in self.served:
            self._answer(404)
        elif method == b"GET":
            self._answer(200, body=json.dumps(self.served[self._name].log()).encode())
        else:
            self._serve(self.served[self._name])

    def _serve(self, served: Served) -> None:
        now = time.monotonic()
        served.began = served.began or now
        status, after_s, retry_after_s = served.model.call(now - served.began, self._record)
        served.calls.append((round(now - served.began, 4), status, self._job))
        served.in_flight += 1
        served.most_in_flight = max(served.most_in_flight, served.in_flight)
        asyncio.get_running_loop().call_later(after_s, self._finish, served, status, retry_after_s)

    def _finish(self, served: Served, status: int, retry_after_s: int | None) -> None:
        served.in_flight -= 1
        self._answer(status, b"retry-after: %d\r\n" % retry_after_s if retry_after_s else b"")

    def _answer(self, status: int, headers: bytes = b"", body: bytes = b"{}") -> None:
        if not self._transport.is_closing():
            self._transport.write(_ANSWER % (status, headers, len(body), body))


class Stub:
    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def __enter__(self) -> "Stub":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._http.close()

    def start(self, *definition: object) -> None:
        """With a name and a service's traits, it serves that from the first moment."""
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(self.port), json.dumps(definition)]
        )
        until(self._is_up)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def define(self, name: str, traits: dict) -> str:
        self._http.put(f"/{name}", json=traits).raise_for_status()
        return f"{self.url}/{name}"

    def log(self, name: str) -> dict:
        return self._http.get(f"/{name}").json()

    def _is_up(self) -> bool:
        with suppress(httpx.TransportError):
            return self._http.get("/health").is_success
        return False


async def _listen(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    if definition := json.loads(sys.argv[2]):
        Connection.served[f"/{definition[0]}".encode()] = Served(definition[1])
    uvloop.run(_listen(int(sys.argv[1])))
