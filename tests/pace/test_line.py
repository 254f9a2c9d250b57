"""A node's threads, as they take turns."""

import asyncio
from types import SimpleNamespace

import pytest

from centercut_processing_service.interruptions import Interrupted
from centercut_processing_service.walk.lag import Lag
from centercut_processing_service.walk.line import Line, Turns
from centercut_processing_service.walk.meter import Meter
from centercut_processing_service.walk.throttle import Throttle
from centercut_shared.contracts.pace import Terms


def line_of(walking, **terms):
    line = Line(Meter(Lag()))
    line.accept(Terms(1, 1, 0, **terms), 0)
    line.walking = walking
    return line, Throttle(SimpleNamespace(revision=1, rate=None), 0)


async def test_threads_call_in_the_order_in_which_they_came_and_no_more_at_once_than_allowed():
    line, throttle = line_of(0, threads=6, rate=None, at_once=2)
    calls, in_flight, at_once = [], set(), []

    async def walk(thread):
        line.walking += 1
        for _ in range(3):
            assert await line.wait_for_turn(throttle, may_give_up=True)
            calls.append(thread)
            in_flight.add(thread)
            at_once.append(len(in_flight))
            await asyncio.sleep(0.001)
            in_flight.remove(thread)
        line.leave()

    await asyncio.gather(*map(walk, range(6)))

    assert calls[:6] == [0, 1, 2, 3, 4, 5]
    assert max(at_once) == 2


async def test_a_thread_too_many_gives_up_its_lane_unless_it_has_a_doubt_to_settle():
    line, throttle = line_of(1, threads=0, rate=None, at_once=0)

    assert not await line.wait_for_turn(throttle, may_give_up=True)
    assert await line.wait_for_turn(throttle, may_give_up=False)


async def test_a_halt_ends_the_wait_for_a_place():
    line, throttle = line_of(2, threads=2, rate=None, at_once=1)
    waiting = asyncio.create_task(line.wait_for_turn(throttle, may_give_up=True))
    await asyncio.sleep(0)
    throttle.close()

    with pytest.raises(Interrupted):
        await waiting
    assert line.waiting == 0


def test_a_thread_that_is_late_takes_the_next_slot_and_a_new_rate_holds_at_once():
    turns = Turns()
    turns.accept(Terms(1, 1, 0, 4, rate=1, slot_in_s=0.5), now=0)
    assert turns.take_slot(now=0) == 0.5
    assert turns.take_slot(now=1.75) == 0.75

    turns.accept(Terms(1, 1, 0, 4, rate=4, slot_in_s=0), now=2.5)
    assert turns.take_slot(now=2.5) == 0.25
