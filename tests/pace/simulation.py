"""The real controller and pacer under a simulated clock, with lean models of the driver and two nodes."""

from bisect import bisect_left
from collections import defaultdict, deque
from heapq import heappop, heappush
from itertools import count
from math import inf, log

from centercut_main_service.driver.assignment import terms_of_nodes
from centercut_main_service.pace.controller import Controller
from centercut_processing_service.walk.gate import Places
from centercut_processing_service.walk.throttle import Pacer
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.pace import Calls, Readings

# The way to the service and back, the commit of a mark, and a message between the driver and a node.
NETWORK_S, COMMIT_S, MESSAGE_S = 0.0005, 0.001, 0.003
LANE_RECORDS = 300_007


class Node(Places):
    def __init__(self, ceiling):
        super().__init__()
        # The threads that have rested, and the one of them that waits for its slot.
        self.line, self.first = deque(), None
        self.told = None
        self.revision = self.busy = self.doubts_in_a_row = 0
        self.heard_at = 0.0
        self.ceiling, self.readings, self.calls = ceiling, Readings([]), defaultdict(lambda: Calls(0))

    def take_readings(self):
        readings, self.readings = self.readings, Readings([])
        for epoch, calls in self.calls.items():
            calls.epoch = epoch
            readings.calls.append(calls)
        self.calls.clear()
        return readings


class Thread:
    """It walks a lane. After two refusals of one record it takes another lane, as the driver has it do."""

    def __init__(self, record):
        self.record, self.refusals = record, 0
        self.node = self.came_at = self.revision = self.epoch = self.is_try = self.was_try = None


class Simulation:
    def __init__(self, service, threads, seconds, *, is_adaptive=True, max_rate=None, records=inf, **fields):
        self.service, self.ceiling, self.is_adaptive = service, threads, is_adaptive
        definition = OnlineService(url="http://service/", **fields)
        self.controller, self._timeout_s = (
            Controller(0, definition, is_adaptive=is_adaptive),
            definition.timeout_s,
        )
        self.now, self.stopped = 0.0, None
        self.answered_at, self.refused, self.in_doubt, self.trace = [], 0, 0, []
        self._left, self._revision, self._tick_at = records, 0, inf
        self._events, self._order, self._lanes, self._idle = [], count(), count(0, LANE_RECORDS), []
        self._nodes = [
            Node(max_rate and Pacer(max_rate / min(2, threads), place / max_rate, self._clock))
            for place in (1, 0)
        ]
        self._assigned = {0: threads // 2, 1: threads - threads // 2}
        self._steer()
        events, (one, other) = self._events, self._nodes
        while self.now < seconds and (one.busy or other.busy or (self._left and not self.stopped)):
            self.now, _, action, arguments = heappop(events)
            action(*arguments)

    def rate(self, start, end):
        return (bisect_left(self.answered_at, end) - bisect_left(self.answered_at, start)) / (end - start)

    @property
    def refused_share(self):
        return self.refused / (self.refused + len(self.answered_at))

    def _clock(self):
        return self.now

    def _after(self, seconds, action, *arguments):
        heappush(self._events, (self.now + seconds, next(self._order), action, arguments))

    def _begin(self, thread, terms):
        thread.node.accept(terms, self.now)
        thread.node.walking += 1
        self._book(thread)

    def _book(self, thread):
        node = thread.node
        if node.is_open:
            self._keep_max_rate(thread)
        else:
            node.waiting, thread.came_at = node.waiting + 1, self.now
            node.line.append(thread)
            self._move_line(node)

    def _move_line(self, node):
        while node.line and not node.first:
            if node.line[0].revision < node.revision or (node.free_places > 0 and node.is_crowded):
                node.waiting -= 1
                self._end(node.line.popleft())
            elif node.free_places > 0:
                node.first, wait_s = object(), max(0, node.take_slot(self.now, node.line[0].came_at))
                self._after(wait_s, self._take_turn, node, node.first, wait_s, node.free_places)
            else:
                break

    def _take_turn(self, node, first, wait_s, free_before):
        if node.first is first:
            node.readings.paced_s += wait_s * max(0, free_before + node.free_places) / 2
            node.first, node.waiting = None, node.waiting - 1
            self._keep_max_rate(node.line.popleft())
            self._move_line(node)

    def _close(self, node, revision):
        if revision > node.revision:
            node.revision, node.first = revision, None
            self._move_line(node)

    def _keep_max_rate(self, thread):
        node = thread.node
        thread.epoch, pacer = node.terms.epoch, node.ceiling
        if pacer and thread.revision >= node.revision and (wait_s := pacer.reserve()) > 0:
            node.readings.paced_s += wait_s
            self._after(wait_s, self._call, thread)
        else:
            self._call(thread)

    def _call(self, thread):
        if thread.revision < thread.node.revision or self.stopped or not self._left:
            self._end(thread)
            return
        self._left -= 1
        thread.node.readings.sent += 1
        status, seconds, wait_s = self.service.call(self.now, thread.record)
        if (seconds := seconds + NETWORK_S) >= self._timeout_s:
            status, seconds = 504, self._timeout_s
        self._after(seconds + COMMIT_S, self._hear, thread, status, seconds, wait_s)

    def _hear(self, thread, status, seconds, wait_s):
        node = thread.node
        calls = node.calls[thread.epoch]
        if status == 429:
            calls.refused += 1
            self.refused += 1
            self._left += 1
            thread.refusals += 1
            self._end(
                thread, "refused" if self.is_adaptive and not (wait_s or thread.is_try) else "busy", wait_s
            )
            return
        thread.record, thread.refusals = thread.record + 1, 0
        if status == 200:
            level = log(seconds)
            calls.answered += 1
            calls.seconds += seconds
            calls.logs += level
            calls.squared_logs += level * level
            self.answered_at.append(self.now)
            node.doubts_in_a_row, thread.is_try = 0, False
        else:
            node.readings.in_doubt += 1
            calls.timed_out += status == 504
            self.in_doubt += 1
            node.doubts_in_a_row += 1
        if status != 200 and (thread.is_try or node.doubts_in_a_row > 1):
            self._end(thread, "doubt")
        elif node.terms.rest_s:
            node.waiting += 1
            self._move_line(node)
            self._after(node.terms.rest_s, self._go_on, thread, True)
        else:
            self._go_on(thread)

    def _go_on(self, thread, has_rested=False):
        thread.node.waiting -= has_rested
        if thread.node.is_crowded:
            self._end(thread)
        else:
            self._book(thread)

    def _end(self, thread, trouble=None, wait_s=None):
        node = thread.node
        node.walking -= 1
        if trouble in ("busy", "doubt"):
            self._close(node, thread.revision + 1)
        self._after(MESSAGE_S, self._report, thread, trouble, wait_s)
        if node.line:
            self._after(0, self._move_line, node)

    def _report(self, thread, trouble, wait_s):
        controller, node, now = self.controller, thread.node, self.now
        node.busy, node.heard_at = node.busy - 1, now
        self._idle.append(Thread(next(self._lanes)) if thread.refusals > 1 else thread)
        controller.observe(now, node.take_readings())
        if trouble == "refused":
            controller.refused(now, trouble, was_try=thread.was_try)
        elif trouble:
            controller.interrupted(now, trouble, wait_s, was_try=thread.was_try, in_doubt=trouble == "doubt")
            self._revision += thread.revision == self._revision
            for each in self._nodes:
                self._close(each, self._revision)
        self._steer()

    def _tick(self):
        if self.now >= self._tick_at:
            self._tick_at = inf
            self._steer()

    def _steer(self):
        controller, now, (one, other) = self.controller, self.now, self._nodes
        self.stopped = self.stopped or controller.hopeless(now)
        decision = controller.decide(now, self.ceiling, lanes=self.ceiling)
        self.trace.append((now, decision))
        is_try, every_s = controller.outage.reason is not None, controller.readings_every_s
        for place, terms in terms_of_nodes(decision, self._assigned, (0, 1)).items():
            node = self._nodes[place]
            free = min(terms.threads - node.busy, decision.threads - one.busy - other.busy)
            for _ in range(free if self._left and not self.stopped else 0):
                thread = self._idle.pop() if self._idle else Thread(next(self._lanes))
                thread.node, thread.revision, thread.is_try, thread.was_try = (
                    node,
                    self._revision,
                    is_try,
                    is_try,
                )
                node.busy, node.told = node.busy + 1, terms
                self._after(MESSAGE_S, self._begin, thread, terms)
            if node.busy and (now - node.heard_at >= 0.9 * every_s or terms.is_news_after(node.told)):
                node.told, node.heard_at = terms, now
                self._after(MESSAGE_S, self._exchange, node, terms)
        if now + (step_s := min(0.2, controller.next_step_s(now))) < self._tick_at:
            self._tick_at = now + step_s
            self._after(step_s, self._tick)

    def _exchange(self, node, terms):
        node.accept(terms, self.now)
        self._move_line(node)
        self.controller.observe(self.now, node.take_readings())
        self._steer()
