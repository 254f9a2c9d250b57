"""The real controller, under a simulated clock, with models of the driver and of two nodes."""

import heapq
import itertools
import random
from bisect import bisect_left
from math import inf

from centercut_main_service.pace.controller import Controller
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.pace import Terms
from tests.pace.simulated_node import Chunk, Machine, Node

MESSAGE_S = 0.0015
QUIET = Machine()
BUSY = Machine(stolen=0.3, stall_s=0.006)


class Simulation:
    def __init__(self, service, threads, seconds, *, is_adaptive=True, machine=QUIET, records=inf, **fields):
        self.service, self.ceiling, self.is_adaptive, self._records = service, threads, is_adaptive, records
        self.definition = OnlineService(url="http://service/", **fields)
        self.controller = Controller(0, self.definition, is_adaptive=is_adaptive)
        self.now, self.stopped = 0.0, None
        self.answered_at, self.refused, self.in_doubt, self.trace = [], 0, 0, []
        self._events, self._order = [], itertools.count()
        nodes = [Node(self, machine, random.Random(service.chance.random())) for _ in range(2)]
        self._busy, self._heard_at, self._told = (dict.fromkeys(nodes, 0) for _ in range(3))
        self._revision = self._sent = 0
        self._tick_at = inf
        self._steer()
        while self.now < seconds and (any(self._busy.values()) or not self._is_over):
            self.now, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)

    def rate(self, start, end):
        return (bisect_left(self.answered_at, end) - bisect_left(self.answered_at, start)) / (end - start)

    @property
    def refused_share(self):
        return self.refused / (self.refused + len(self.answered_at))

    def at(self, moment, action, *arguments):
        heapq.heappush(self._events, (moment, next(self._order), action, arguments))

    def take_record(self):
        if self._is_over:
            return False
        self._sent += 1
        return True

    def report(self, node, chunk, trouble, retry_after_s):
        self._busy[node] -= 1
        self._heard_at[node] = self.now
        self.controller.observe(self.now, node.take_readings())
        if trouble == "refused":
            self.controller.refused(self.now, trouble, was_try=chunk.was_try)
        elif trouble:
            self.controller.interrupted(
                self.now, trouble, retry_after_s, was_try=chunk.was_try, in_doubt=trouble == "doubt"
            )
            if chunk.revision == self._revision:
                self._revision += 1
                self.at(self.now + MESSAGE_S, self._halt, self._revision)
        self._steer()

    @property
    def _is_over(self):
        return self.stopped or self._sent - self.refused >= self._records

    def _halt(self, revision):
        for node in self._busy:
            node.revision = max(node.revision, revision)

    def _tick(self):
        if self.now >= self._tick_at:
            self._tick_at = inf
            self._steer()

    def _steer(self):
        controller, now = self.controller, self.now
        self.stopped = self.stopped or controller.hopeless(now)
        decision = controller.decide(now, self.ceiling, None, self.trace[-1][1].threads if self.trace else 0)
        self.trace.append((now, decision))
        is_try, every_s = controller.outage.reason is not None, controller.readings_every_s
        for place, node in enumerate(self._busy):
            threads = (decision.threads + place) // 2
            rate = decision.rate and decision.rate * max(1, threads) / max(1, decision.threads)
            terms = Terms(1, 1, decision.epoch, threads, rate)
            free = min(threads - self._busy[node], decision.threads - sum(self._busy.values()))
            for _ in range(0 if self._is_over else free):
                self._busy[node] += 1
                self._told[node] = terms
                self.at(now + MESSAGE_S, node.begin_chunk, terms, Chunk(self._revision, is_try, is_try))
            is_due = now - self._heard_at[node] >= every_s
            if self._busy[node] and (terms.is_news_after(self._told[node]) or is_due):
                self._told[node], self._heard_at[node] = terms, now
                self.at(now + MESSAGE_S, self._exchange, node, terms)
        if (tick_at := now + min(0.2, controller.next_step_s(now))) < self._tick_at:
            self._tick_at = tick_at
            self.at(tick_at, self._tick)

    def _exchange(self, node, terms):
        node.accept(terms)
        self.controller.observe(self.now, node.take_readings())
        self._steer()
