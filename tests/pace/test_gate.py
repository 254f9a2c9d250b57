"""A node's threads, as they take turns."""

import asyncio
from types import SimpleNamespace

import pytest

from centercut_main_service.driver.assignment import terms_of_nodes
from centercut_main_service.driver.pacing import Pacing
from centercut_main_service.pace.controller import Decision
from centercut_processing_service.call.allowance import Allowance
from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.claim import Claim
from centercut_processing_service.walk.gate import Gate, Places
from centercut_processing_service.walk.guarded_calls import GuardedCalls
from centercut_processing_service.walk.lag import Lag
from centercut_processing_service.walk.meter import Meter
from centercut_processing_service.walk.throttle import Throttle
from centercut_shared.contracts.chunk import ChunkOrder
from centercut_shared.contracts.pace import Calls, Readings, Terms
from centercut_shared.contracts.replies import Verdict


def gate_of(walking, **terms):
    gate = Gate(Meter(Lag()))
    gate.accept(Terms(1, 1, 0, **terms), 0)
    gate.walking = walking
    return gate, Throttle(SimpleNamespace(revision=1, rate=None), 0)


async def test_threads_call_in_the_order_in_which_they_came_and_no_more_at_once_than_allowed():
    gate, throttle = gate_of(0, threads=6, rate=None, at_once=2)
    calls, in_flight, at_once = [], set(), []

    async def walk(thread):
        gate.walking += 1
        for _ in range(3):
            assert await gate.wait_for_turn(throttle, may_give_up=True)
            calls.append(thread)
            in_flight.add(thread)
            at_once.append(len(in_flight))
            await asyncio.sleep(0.001)
            in_flight.remove(thread)
        gate.leave()

    await asyncio.gather(*map(walk, range(6)))

    assert calls[:6] == [0, 1, 2, 3, 4, 5]
    assert max(at_once) == 2


async def test_a_thread_too_many_gives_up_its_lane_unless_it_has_a_doubt_to_settle():
    gate, throttle = gate_of(1, threads=0, rate=None, at_once=0)

    assert not await gate.wait_for_turn(throttle, may_give_up=True)
    assert await gate.wait_for_turn(throttle, may_give_up=False)


async def test_a_halt_ends_the_wait_for_a_place():
    gate, throttle = gate_of(2, threads=2, rate=None, at_once=1)
    waiting = asyncio.create_task(gate.wait_for_turn(throttle, may_give_up=True))
    await asyncio.sleep(0)
    throttle.close()

    with pytest.raises(Interrupted):
        await waiting
    assert gate.waiting == 0


def test_a_thread_that_is_late_takes_the_next_slot_and_a_new_rate_holds_at_once():
    places = Places()
    places.accept(Terms(1, 1, 0, 4, rate=1, slot_in_s=0.5), now=0)
    assert places.take_slot(now=0, came_at=0) == 0.5
    assert places.take_slot(now=1.75, came_at=1.75) == 0.75

    places.accept(Terms(1, 1, 0, 4, rate=4, slot_in_s=0), now=2.5)
    assert places.take_slot(now=2.5, came_at=2.5) == 0.25


@pytest.mark.parametrize(("last_wait_s", "stored"), [(0, []), (1, [7])])
async def test_a_thread_stores_its_last_outcome_before_it_joins_a_long_line(last_wait_s, stored):
    gate, throttle = gate_of(2, threads=2, rate=None, at_once=1)
    gate.last_wait_s, written = last_wait_s, []

    def add(entry):
        written.extend(outcome.seq for outcome in entry.outcomes)
        entry.committed.set_result(True)

    journal = SimpleNamespace(add=add, lease=SimpleNamespace(owner_id=1), late_successes=0)
    claim = Claim(journal, ChunkOrder(1, 1, 1, 0, 0, 6, 2, 2, None, 0))
    await claim.mark(7)
    claim.note({"seq": 7, "amount": None}, Verdict("succeeded"))
    execution = SimpleNamespace(gate=gate, throttle=throttle, client=None, allowance=Allowance())
    waiting = asyncio.create_task(GuardedCalls(execution, claim).clear_for_call(8))
    await asyncio.sleep(0)

    assert (gate.waiting, written) == (1, stored)
    waiting.cancel()


def test_an_odd_thread_does_not_make_the_nodes_slots_drift_into_one_another():
    terms = terms_of_nodes(Decision(1, 3, 3, rate=30), {"a": 11, "b": 11, "c": 10}, (0, 1)).values()

    assert [node.rate for node in terms] == pytest.approx([10, 10, 10])
    assert [node.slot_in_s for node in terms] == pytest.approx([0, 1 / 30, 2 / 30])


def test_threads_rest_for_less_long_if_some_nodes_have_no_call():
    terms = terms_of_nodes(Decision(1, 2, 32, rest_s=0.6), dict.fromkeys("abcd", 8), (0, 1)).values()

    assert [(node.threads, node.rest_s) for node in terms if node.threads] == [(8, 0.3)] * 2


def shown(decision, keys):
    """The pace of a sequential job that has just made 20 calls of 50 ms in a second."""
    plan = SimpleNamespace(
        by_key=True, is_adaptive=True, service=SimpleNamespace(timeout_s=30, patience_s=60)
    )
    lanes, share = SimpleNamespace(most_at_once=keys), SimpleNamespace(rate=None, threads=None)
    pacing = Pacing(0, {"id": 1, "starts": 1}, plan, lanes, share, is_fresh=True)
    pacing.controller.recent.add(1, Readings([Calls(0, answered=20, seconds=1)]))
    pacing.decision = decision
    return pacing.shown(SimpleNamespace(threads=32, max_rate=None))


def test_threads_that_rest_are_not_shown_as_calls_in_flight():
    assert shown(Decision(1, 4, 32, rest_s=1), keys=100).in_flight == 1


def test_too_few_keys_are_still_shown_as_the_limit_after_a_wait():
    assert shown(Decision(1, 3, 3), keys=3).limited_by == "keys"
