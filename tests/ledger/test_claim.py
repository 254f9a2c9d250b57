"""A thread's hold on a lane: what is durable when, and who is refused."""

import asyncio

import pytest

from centercut_processing_service.interruptions import LaneLost
from centercut_shared.contracts.replies import Verdict
from centercut_shared.lifecycle.control import rescue_work
from tests.ledger.stage import LEASE_S, send, take


async def test_an_outcome_goes_with_the_next_mark_and_only_a_release_moves_the_cursor(stage):
    lane, node = await take(await stage.start("AAA")), await stage.node()
    claim, records = await stage.thread(node, lane)

    await send(claim, records[1])
    assert (await stage.row(lane), await stage.outcomes()) == ((node.lease.owner_id, 1, 0, 3), {})
    await send(claim, records[2])
    assert await stage.outcomes("next_seq") == {1: 2}
    assert await stage.row(lane) == (node.lease.owner_id, 1, 0, 3)
    await claim.release()
    assert await stage.outcomes("next_seq") == {1: 2, 2: None}
    assert await stage.row(lane) == (None, None, 2, 1)


async def test_of_nodes_with_the_same_order_exactly_one_gets_the_lane(stage):
    lane = await take(await stage.start("AA"))
    claims = [(await stage.thread(await stage.node(name), lane))[0] for name in "abc"]

    results = await asyncio.gather(*(claim.mark(1) for claim in claims), return_exceptions=True)

    assert sorted(isinstance(result, LaneLost) for result in results) == [False, True, True]
    assert [claim.was_granted for claim in claims] == [result is None for result in results]


async def test_an_order_that_was_carried_out_is_refused_when_it_comes_again(stage):
    lane, node = await take(await stage.start("AA")), await stage.node()
    (first, records), (again, _) = await stage.thread(node, lane), await stage.thread(node, lane)
    await send(first, records[1])
    await first.release()

    with pytest.raises(LaneLost):
        await again.mark(1)
    assert await stage.row(lane) == (None, None, 1, 1)


@pytest.mark.parametrize(
    "write", [lambda claim: claim.mark(2), lambda claim: claim.release()], ids=["mark", "end"]
)
async def test_a_refused_claim_stores_none_of_its_notes(stage, write):
    lane = await take(await stage.start("AA"))
    claim, records = await stage.thread(await stage.node(), lane)
    await stage.queue(stage.driver)
    claim.note(records[1], Verdict("held"))

    with pytest.raises(LaneLost):
        await write(claim)
    assert await stage.outcomes() == {}


async def test_a_rescued_claim_can_neither_write_nor_send_also_under_its_nodes_next_lease(stage):
    lane, node = await take(await stage.start("AA")), await stage.node()
    claim, records = await stage.thread(node, lane)
    await send(claim, records[1])
    assert claim.may_send
    await stage.backdate(node.lease)
    await rescue_work(stage.db, LEASE_S)

    with pytest.raises(LaneLost):
        await claim.mark(2)
    await node.lease.renew()
    assert node.lease.is_fresh
    assert not claim.may_send
    claim.note(records[2], Verdict("held"))
    with pytest.raises(LaneLost):
        await claim.release()
    assert await stage.outcomes() == {1: "in_doubt"}


async def test_a_claim_sends_nothing_on_a_lease_that_has_run_out(stage):
    lane, node = await take(await stage.start("A")), await stage.node()
    claim, _ = await stage.thread(node, lane)
    await claim.mark(1)
    node.lease.seconds = 0

    assert not claim.may_send
