"""An online service that knows nothing of idempotency, and keeps the ledger that judges centercut."""

import asyncio
import inspect
import json
import threading
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from aiohttp import web

from tests.harness.waiting import ever_applied, free_port

# What a behaviour may return, beside None (apply, and answer 200) and an aiohttp response.
APPLY_AND_CUT = "apply and cut"
CUT = "cut"


def reply(status, code=None, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return web.json_response({"code": code} if code else {}, status=status, headers=headers)


class _Applied(web.Response):
    pass


def apply_and_reply(status, code=None, **headers):
    """The record is applied whatever the status says, as when a gateway gives up on a slow service."""
    plain = reply(status, code, **headers)
    return _Applied(body=plain.body, status=status, headers=plain.headers)


def numbered(count, keys=None):
    """Records n = 1, 2, ...; with `keys`, each also has one of that many keys."""
    return [{"n": n} | ({"key": f"k{n * 7 % keys}"} if keys else {}) for n in range(1, count + 1)]


def _is_applied(response):
    return response.status < 300 or isinstance(response, _Applied)


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes
    request: web.BaseRequest
    at: float = field(default_factory=time.monotonic)

    @property
    def record(self):
        return json.loads(self.body)

    @property
    def n(self):
        return self.record["n"]


class Receiver:
    """Set `behave` to a function of the call, plain or async. A call answered 2xx counts as applied."""

    def __init__(self, ssl_context=None):
        self.behave = lambda call: None
        self.delay = 0
        self.calls, self.applied = [], []
        self.held = self.in_flight = self.most_in_flight = 0
        self.port = free_port()
        self.url = f"{'https' if ssl_context else 'http'}://localhost:{self.port}/apply"
        self._ssl_context = ssl_context
        self._open = asyncio.Event()
        self._open.set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._runner = self._run(self._set_up())
        self.listen()
        return self

    def __exit__(self, *_):
        self.release()
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def listen(self):
        options = {"ssl_context": self._ssl_context, "backlog": 2048}
        self._site = web.TCPSite(self._runner, "127.0.0.1", self.port, **options)
        self._run(self._site.start())

    def refuse_connections(self):
        """Go down politely: calls that are under way are answered, and their connections closed."""
        self._run(self._site.stop())
        self._site = None

    def hold(self):
        """Keep every call waiting until `release`."""
        self._open.clear()

    def release(self):
        self._loop.call_soon_threadsafe(self._open.set)

    def numbers(self):
        return [call.n for call in self.applied]

    def busiest_second(self):
        times = sorted(call.at for call in self.calls)
        return max(bisect_left(times, at + 1) - index for index, at in enumerate(times))

    def assert_each_once(self, numbers):
        assert sorted(self.numbers()) == sorted(numbers)

    def assert_none_twice(self):
        assert [n for n, times in Counter(self.numbers()).items() if times > 1] == []

    def assert_in_key_order(self):
        by_key = defaultdict(list)
        for call in self.applied:
            by_key[call.record["key"]].append(call.n)
        assert {key: ns for key, ns in by_key.items() if ns != sorted(ns)} == {}

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _set_up(self):
        runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        return runner

    async def _handle(self, request):
        call = Call(request.method, request.raw_path, request.headers, await request.read(), request)
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            self.held += 1
            await self._open.wait()
            self.held -= 1
            await asyncio.sleep(self.delay)
            answer = self.behave(call)
            answer = await answer if inspect.isawaitable(answer) else answer
        finally:
            self.in_flight -= 1
        return self._answer(call, reply(200, "OK") if answer is None else answer)

    def _answer(self, call, answer):
        is_cut = answer in (CUT, APPLY_AND_CUT)
        if call.body and (answer == APPLY_AND_CUT if is_cut else _is_applied(answer)):
            self.applied.append(call)
            ever_applied.add(hash((self.port, call.body)))
        if is_cut:
            if call.request.transport:
                call.request.transport.abort()
            return web.Response()
        if self._site is None:
            answer.force_close()
        return answer
