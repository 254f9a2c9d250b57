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
        self.returned = []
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
                return self._look_up(call.path)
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

    def _look_up(self, path):
        return None if int(path.rpartition("/")[2]) in self.numbers() else reply(404)

    def _refusal(self, call):
        """For a call of one record: the answer, if it is not posted."""
        if not self._refuses(call):
            return None
        self.refused.append(call)
        return reply(422, "NO_FUNDS")

    def _refuses(self, part):
        return part.n % 97 == 0 and execution_of(part) == self.rejecting_execution

    def _receipt(self, call):
        return {"code": "OK"}

    async def _post(self, call, key):
        await asyncio.sleep(self.latency_s)
        parts = _parts_of(call)
        if not _is_batch(call) and (refusal := self._refusal(call)) is not None:
            return refusal
        refused = [part for part in parts if self._refuses(part)] if _is_batch(call) else []
        if mishap := self.mishaps and self.mishaps.pop():
            self.spoilt += [part.n for part in parts]
        if mishap == "hang":
            await asyncio.sleep(TIMEOUT_S + 1)
        is_posted, answer = _MISHAPS[mishap or None]()
        if is_posted:
            self.refused += refused
            self.posted += [part for part in parts if part not in refused]
            results = self._results(parts, refused) if _is_batch(call) else self._receipt(call)
            self._answers[key] = lambda: web.json_response(results)
        return self._answers[key]() if answer is None else answer

    def _results(self, parts, refused):
        """In any order, with one of them twice, and now and then without one."""
        results = [{"n": part.n, "status": 422 if part in refused else 201} for part in parts]
        self._chance.shuffle(results)
        if len(results) > 1 and self._chance.random() < 0.01:
            self.spoilt.append(results.pop()["n"])
        return [*results, results[0]]


class LateBank(Bank):
    """Takes each record as pending. In the first round some then fail or return, or get an unclear reply."""

    def __init__(self, receiver, **options):
        super().__init__(receiver, **options)
        self.tells_results, self.questions = False, 0
        # How each call that it took ends, by its id.
        self._ends = {}

    @staticmethod
    def follow_up(url):
        rules = [
            {"field": "/status", "equals": end, "is": end} for end in ("succeeded", "failed", "returned")
        ]
        return {"url": f"{url}/results/{{captured:id}}", "every_s": 0.02, "replies": rules}

    def _look_up(self, path):
        name = path.rpartition("/")[2]
        if "/results/" in path:
            self.questions += 1
            return web.json_response({"status": self._ends[name] if self.tells_results else "pending"})
        posting = next((call for call in self.posted if call.n == int(name)), None)
        return web.json_response({"id": _id_of(posting)}) if posting else reply(404)

    def _refusal(self, call):
        if execution_of(call) != self.rejecting_execution or call.n % 29:
            return None
        end = ("failed", "returned", "unclear")[call.n % 3]
        (self.returned if end == "returned" else self.refused).append(call)
        if end == "unclear":
            self.spoilt.append(call.n)
            return web.json_response({"Status": "DECLINED"})
        return web.json_response(self._pending(call, end))

    def _receipt(self, call):
        return self._pending(call, "succeeded")

    def _pending(self, call, end):
        self._ends[_id_of(call)] = end
        return {"status": "pending", "id": _id_of(call)}


def _id_of(call):
    return f"{execution_of(call)}-{call.n}"
