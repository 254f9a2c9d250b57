"""The node's group commit, and what it makes of a write whose fate it does not know."""

import asyncio

import pytest

from centercut_processing_service.interruptions import LaneLost
from centercut_processing_service.walk import journal_writer
from centercut_shared.ledger import journal
from centercut_shared.lifecycle.control import rescue_work
from tests.harness.proxy import Proxy
from tests.ledger.stage import EXECUTION, LEASE_S, send, take


@pytest.fixture
def proxy(database_url):
    with Proxy(database_url) as running:
        yield running


@pytest.fixture
async def after_a_call(proxy, stage):
    """Record 1 was sent, and its outcome waits for the next write, which goes through the proxy."""
    lane, node = await take(await stage.start("AAA")), await stage.node(url=proxy.url, timeout_s=0.5)
    claim, records = await stage.thread(node, lane)
    await send(claim, records[1])
    return node, lane, claim


async def test_threads_share_one_commit_and_a_refusal_reaches_only_its_own(stage):
    queue, node = await stage.start("ABCDE"), await stage.node()
    lanes = [await take(queue) for _ in range(5)]
    lanes[2].turn -= 1
    threads = [await stage.thread(node, lane) for lane in lanes]

    marks = (claim.mark(min(records)) for claim, records in threads)
    results = await asyncio.gather(*marks, return_exceptions=True)

    assert [type(result) for result in results] == [*[type(None)] * 2, LaneLost, *[type(None)] * 2]
    commits = "SELECT array_agg(mark ORDER BY mark) FROM lanes WHERE mark IS NOT NULL GROUP BY xmin::text"
    assert [row[0] for row in await stage.db.fetch(commits)] == [[1, 2, 4, 5]]


async def test_a_commit_has_a_bound_however_many_threads_wait(stage, monkeypatch):
    monkeypatch.setattr(journal_writer, "MOST_OUTCOMES", 2)
    queue, node = await stage.start("ABCDE"), await stage.node()
    threads = [await stage.thread(node, await take(queue)) for _ in range(5)]
    for claim, records in threads:
        await send(claim, *records.values())

    await asyncio.gather(*(claim.release() for claim, _ in threads))

    commits = await stage.db.fetch("SELECT count(*) FROM outcomes GROUP BY xmin::text ORDER BY 1")
    assert [row[0] for row in commits] == [1, 2, 2]


@pytest.mark.parametrize("was_stored", [False, True])
async def test_a_write_with_no_answer_is_stored_exactly_once(stage, proxy, after_a_call, was_stored):
    node, _, claim = after_a_call
    proxy.black_hole(answers_only=was_stored)
    await asyncio.wait_for(claim.mark(2), 30)

    assert await stage.outcomes("next_seq") == {1: 2}
    async with stage.db.connection() as connection:
        straggler = [journal.Outcome(EXECUTION, 3, claim.turn, "failed")]
        assert await journal.write(connection, node.lease.owner_id, 0, "node", straggler, []) is None
    assert await stage.outcomes() == {1: "succeeded"}


async def test_a_release_with_no_answer_does_not_take_the_lane_back(stage, proxy, after_a_call):
    _, lane, claim = after_a_call
    proxy.black_hole(answers_only=True)

    with pytest.raises(LaneLost):
        await asyncio.wait_for(claim.release(), 30)
    assert (await stage.row(lane), await stage.outcomes()) == ((None, None, 1, 2), {1: "succeeded"})


async def test_a_mark_is_refused_if_the_lane_was_rescued_while_its_write_was_lost(stage, proxy, after_a_call):
    node, lane, claim = after_a_call
    proxy.black_hole()
    await stage.backdate(node.lease)
    await rescue_work(stage.db, LEASE_S)

    with pytest.raises(LaneLost):
        await asyncio.wait_for(claim.mark(2), 30)
    assert (await stage.row(lane), await stage.outcomes()) == ((None, None, 0, 3), {1: "in_doubt"})
