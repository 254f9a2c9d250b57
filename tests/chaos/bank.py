"""The online service, with its moods, and the books by which a run is judged."""

import asyncio
import json
import random
from dataclasses import replace

from aiohttp import web

from tests.chaos.arrivals import Arrivals
from tests.harness.receiver import APPLY_AND_CUT, CUT, apply_and_reply, reply

TIMEOUT_S = 5
_MISHAPS = {
    "cut before": lambda: (False, CUT),
    "cut after": lambda: (True, APPLY_AND_CUT),
    "502 before": lambda: (False, reply(502)),
    "502 after": lambda: (True, apply_and_reply(502)),
    "503 after": lambda: (True, apply_and_reply(503, Retry_After=1)),
    "hang": lambda: (True, None),
    None: lambda: (True, None),
}


def execution_of(call):
    return int(call.headers["X-Centercut-Execution"])


def _is_batch(call):
    return call.body.startswith(b"[")


def _parts_of(call):
    """Each record of the call, as if it had been a call of its own."""
    return [replace(call, body=json.dumps(item)) for item in call.record] if _is_batch(call) else [call]


class Bank:
    def __init__(self, receiver, *, idempotent, lease_s):
        self.arrivals = Arrivals(lease_s)
        self.latency_s = 0.3
        self.rejecting_execution = None
        self.mishaps = []
        # The records that were posted, those that were refused, and the records whose doubt is its own doing.
        self.posted, self.refused, self.spoilt = [], [], []
        self._idempotent = idempotent
        self._answers, self._at_work = {}, []
        self._chance = random.Random(0)
        receiver.behave = self._behave

    def numbers(self):
        return [call.n for call in self.posted]

    def is_at_work_on(self, numbers):
        return any(part.n in numbers for call in list(self._at_work) for part in _parts_of(call))

    async def _behave(self, call):
        with self.arrivals.open(call):
            if call.method == "GET":
                return None if int(call.path.rpartition("/")[2]) in self.numbers() else reply(404)
            key = call.headers["Idempotency-Key"]
            if self._idempotent and key in self._answers:
                return self._answers[key]()
            if self._idempotent and any(key == other.headers["Idempotency-Key"] for other in self._at_work):
                self.spoilt += [part.n for part in _parts_of(call)]
                return reply(409)
            self._at_work.append(call)
            try:
                return await self._post(call, key)
            finally:
                self._at_work.remove(call)

    async def _post(self, call, key):
        await asyncio.sleep(self.latency_s)
        parts = _parts_of(call)
        refused = [
            part for part in parts if part.n % 97 == 0 and execution_of(call) == self.rejecting_execution
        ]
        if refused and not _is_batch(call):
            self.refused += refused
            return reply(422, "NO_FUNDS")
        if mishap := self.mishaps and self.mishaps.pop():
            self.spoilt += [part.n for part in parts]
        if mishap == "hang":
            await asyncio.sleep(TIMEOUT_S + 1)
        is_posted, answer = _MISHAPS[mishap or None]()
        if is_posted:
            self.refused += refused
            self.posted += [part for part in parts if part not in refused]
            results = self._results(parts, refused) if _is_batch(call) else {"code": "OK"}
            self._answers[key] = lambda: web.json_response(results)
        return self._answers[key]() if answer is None else answer

    def _results(self, parts, refused):
        """In any order, with one of them twice, and now and then without one."""
        results = [{"n": part.n, "status": 422 if part in refused else 201} for part in parts]
        self._chance.shuffle(results)
        if len(results) > 1 and self._chance.random() < 0.01:
            self.spoilt.append(results.pop()["n"])
        return [*results, results[0]]
