"""The receiver. Its books, and the calls that it saw, are what the promises are judged by."""

import json
from collections import defaultdict
from dataclasses import dataclass
from math import inf

from tests.simulation.network import Reply, Request

BANK_MISHAPS = {"bank hangs": 1, "bank is busy": 4, "500 before acting": 2, "503 after acting": 2}
_ODDS_OF_MISHAP = 0.05
_REFUSED_SHARE = 0.03
_ODDS_OF_ODD_RESULT = 0.01
# For a bank whose results come later: how it says that it has not posted a record.
_LATE_REFUSED_SHARE = 0.1
_LATE_REFUSALS = ("at once", "unclear", "failed", "returned")
UNCLEAR = b'{"Status": "FAILED", "receipt": %d}'


@dataclass(eq=False)
class Visit:
    request: Request
    arrived_at: float
    answered_at: float = inf


@dataclass
class Decision:
    at: float
    execution_id: int
    n: int
    key: str


def _items_of(request):
    """Each record of a call, with its idempotency key as `once`."""
    if request.method != "POST":
        return []
    body = json.loads(request.body)
    return body if isinstance(body, list) else [body | {"once": request.headers["idempotency-key"]}]


def records_of(request):
    return [int(item["n"]) for item in _items_of(request)]


class Bank:
    def __init__(self, world):
        self._world, self._clock, self._scenario = world, world.clock, world.scenario
        self._link = world.weather.link("bank", "books")
        self.is_listening = True
        # Every call that left a node, and those of them that came.
        self.sent, self.visits = [], []
        self.postings, self.refusals = [], []
        self.times_posted = defaultdict(int)
        self._at_work = {}
        self._receipts, self._refused_keys = {}, set()
        # By receipt, how an accepted record ends and when that is told. By record, its posting's receipt.
        self._results, self._posted_as = {}, {}
        # The records that were refused or returned only after they had been accepted.
        self.refused_late, self.returned = set(), set()

    def expect(self, request):
        self.sent.append(request)

    def may_yet_post(self):
        """The records of the calls that are on their way, or at work."""
        coming = (
            each for each in self._world.network.on_the_way if each.url == self._scenario.service["url"]
        )
        return {n for request in (*coming, *self._at_work) for n in records_of(request)}

    def accept(self, request, respond):
        self.visits.append(visit := Visit(request, self._clock.now))
        self._world.weather.note_progress()
        mishap = self._link.mishap(BANK_MISHAPS, _ODDS_OF_MISHAP) if request.method == "POST" else None
        seconds = self._scenario.latency_s * self._link.chance.uniform(0.5, 1.5)
        if mishap == "bank hangs":
            seconds += self._scenario.service["timeout_s"] * self._link.chance.uniform(0.5, 2)
        if request.method == "POST" and self._is_at_work_on_key(request):
            mishap, seconds = "conflict", 0
        else:
            self._at_work[request] = None
        self._clock.at(self._clock.now + seconds, self._answer, visit, mishap, respond)

    def _is_at_work_on_key(self, request):
        if not self._scenario.service["idempotent"]:
            return False
        keys = {item["once"] for other in self._at_work for item in _items_of(other)}
        return any(item["once"] in keys for item in _items_of(request))

    def _answer(self, visit, mishap, respond):
        request, visit.answered_at = visit.request, self._clock.now
        self._at_work.pop(request, None)
        wait = self._link.chance.choice([{}, {}, {"retry-after": "1"}])
        if "/results/" in request.url:
            respond(self._result(int(request.url.rpartition("/")[2])))
        elif request.method == "GET":
            respond(self._look_up(request.url.rpartition("/")[2]))
        elif status := {"conflict": 409, "bank is busy": 429, "500 before acting": 500}.get(mishap):
            respond(Reply(status, headers=wait))
        else:
            reply = (
                self._decide_batch(request)
                if "batch" in self._scenario.service
                else self._decide(request, *_items_of(request))
            )
            respond(Reply(503, headers=wait) if mishap == "503 after acting" else reply)

    def _look_up(self, name):
        if name == "health":
            return Reply(200, b"{}")
        receipt = self._posted_as.get(int(name))
        return Reply(200, b'{"found": true, "id": %d}' % receipt) if receipt else Reply(404)

    def _result(self, receipt):
        status, told_at = self._results[receipt]
        if mishap := self._link.mishap({"bank is busy": 1, "500 before acting": 1}, _ODDS_OF_MISHAP):
            return Reply(429 if mishap == "bank is busy" else 500, b'{"status": "failed"}')
        return Reply(
            200, json.dumps({"status": status if self._clock.now >= told_at else "pending"}).encode()
        )

    def _pending(self, receipt, status):
        self._results.setdefault(receipt, (status, self._clock.now + self._link.chance.uniform(0, 6)))
        return Reply(201, b'{"status": "pending", "id": %d, "receipt": %d}' % (receipt, receipt))

    def _refusal(self, n, receipt):
        how = self._link.chance.choice(_LATE_REFUSALS) if self._scenario.is_late else "at once"
        if how == "at once":
            return Reply(422, b'{"code": "NO_FUNDS", "receipt": %d}' % receipt)
        if how == "unclear":
            return Reply(200, UNCLEAR % receipt)
        self.refused_late.add(n)
        if how == "returned":
            self.returned.add(n)
        return self._pending(receipt, how)

    def _decide_batch(self, request):
        """It is too busy for some items. Results that name their records are shuffled, lost and repeated."""
        chance, results = self._link.chance, []
        for item in _items_of(request):
            reply = (
                Reply(429, b"{}") if chance.random() < _ODDS_OF_ODD_RESULT else self._decide(request, item)
            )
            results.append({"n": item["n"], "status": reply.status, **json.loads(reply.body)})
        if "key" in self._scenario.service["batch"]:
            odds = [_ODDS_OF_ODD_RESULT, 1, _ODDS_OF_ODD_RESULT]
            results = [each for result in results for each in [result] * chance.choices(range(3), odds)[0]]
            chance.shuffle(results)
        return Reply(207, json.dumps(results).encode())

    def _decide(self, request, record):
        """A refusal is not remembered: the same record may be posted when it comes again."""
        key = record["once"]
        execution_id, receipt = int(request.headers["x-centercut-execution"]), next(self._world.numbers)
        decision = Decision(self._clock.now, execution_id, int(record["n"]), record["key"])
        if not (self._scenario.service["idempotent"] and key in self._receipts):
            # But a gateway's copy does not overturn a refusal, which centercut could never learn.
            share = _LATE_REFUSED_SHARE if self._scenario.is_late else _REFUSED_SHARE
            if self._link.chance.random() < share or (request.is_copy and key in self._refused_keys):
                self._refused_keys.add(key)
                self.refusals.append(decision)
                return self._refusal(decision.n, receipt)
            self._receipts[key] = self._posted_as[decision.n] = receipt
            self.postings.append(decision)
            self.times_posted[decision.n] += 1
            self._world.note("bank posts", decision.n)
        if self._scenario.is_late:
            return self._pending(self._receipts[key], "paid")
        return Reply(200, b'{"receipt": %d}' % self._receipts[key])
