"""The driver's books: each record is in one lane, and each lane in one hand."""

import random

import pytest

from centercut_main_service.driver.lane_queue import NotTheOwner
from centercut_processing_service.interruptions import LaneLost
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import lanes
from tests.ledger.stage import EXECUTION, SUCCESS, send, take


async def walk(stage, node, lane, verdicts=()):
    claim, records = await stage.thread(node, lane)
    for seq, record in records.items():
        await send(claim, record, Verdict(verdicts[seq]) if seq in verdicts else SUCCESS)
    await claim.release()


async def seqs_by_lane(stage, node, queue, **sizes):
    found = []
    while queue.has_free_lane:
        lane = await take(queue, **sizes)
        found.append(list((await stage.thread(node, lane))[1]))
        assert len(found[-1]) == lane.remaining
    return found


async def rewind(stage):
    async with stage.db.transaction() as transaction:
        return await lanes.rewind(transaction, EXECUTION, by_key=stage.by_key)


@pytest.mark.parametrize(
    ("count", "threads", "limit"), [(1, 8, 100), (15, 12, 100), (200, 3, 7), (997, 8, 100)]
)
@pytest.mark.parametrize("gaps", [0, 1, 4000])
async def test_cutting_puts_each_record_in_one_lane(stage, count, threads, limit, gaps):
    seqs = sorted(random.Random(count).sample(range(1, count + gaps + 1), count))
    queue = await stage.start(seqs)

    found = await seqs_by_lane(stage, await stage.node(), queue, threads=threads, limit=limit)

    assert [seq for lane in found for seq in lane] == seqs
    assert max(map(len, found)) <= limit
    assert queue.occupied == len(found) >= min(count, threads)


async def test_the_longest_key_goes_first(stage):
    queue = await stage.start("ABCBCB")

    assert await seqs_by_lane(stage, await stage.node(), queue) == [[2, 4, 6], [3, 5], [1]]


async def test_an_orphan_keeps_its_threads_place_until_its_lane_is_free(stage):
    queue, node = await stage.start("AAA"), await stage.node()
    lane = await take(queue)
    claim, records = await stage.thread(node, lane)
    await send(claim, records[1])
    queue.lose(lane, "node")
    await queue.collect_orphans()
    assert (queue.occupied, queue.has_free_lane) == (1, False)

    await claim.release()
    await queue.collect_orphans()
    assert queue.occupied == 0
    assert await seqs_by_lane(stage, node, queue) == [[2, 3]]


async def test_collecting_an_orphan_voids_the_order_that_is_still_on_its_way(stage):
    queue, node = await stage.start("A"), await stage.node()
    lane = await take(queue)
    belated, _ = await stage.thread(node, lane)
    queue.lose(lane, "node")
    await queue.collect_orphans()

    with pytest.raises(LaneLost):
        await belated.mark(1)
    await walk(stage, node, await take(queue))
    assert await stage.outcomes() == {1: "succeeded"}


async def test_a_new_driver_counts_the_lanes_at_work_and_the_old_one_gets_none(stage):
    old, node = await stage.start(range(1, 101)), await stage.node()
    at_work = await take(old, limit=50)
    await (await stage.thread(node, at_work))[0].mark(1)
    successor = await stage.lease("successor")
    await stage.db.execute("UPDATE executions SET owner_id = $1", successor.owner_id)

    with pytest.raises(NotTheOwner):
        await take(old, threads=4)
    assert not (await stage.queue(stage.driver)).has_free_lane
    new = await stage.queue(successor)
    assert (new.orphans, new.occupied) == ({at_work.number: "node"}, 1)
    rest = await seqs_by_lane(stage, node, new)
    assert [seq for lane in rest for seq in lane] == list(range(51, 101))


async def test_a_rewind_goes_back_only_for_keys_with_no_doubt_left(stage):
    queue, node = await stage.start("AAABBBCC"), await stage.node()
    verdicts = {1: "in_doubt", 2: "waiting", 3: "waiting", 4: "in_doubt", 5: "waiting", 6: "waiting"}
    while queue.has_free_lane:
        await walk(stage, node, await take(queue), verdicts)
    assert not await rewind(stage)

    await stage.db.execute("UPDATE outcomes SET state = 'succeeded' WHERE seq = 4")
    assert await rewind(stage)
    assert await seqs_by_lane(stage, node, await stage.queue(stage.driver)) == [[5, 6]]
    assert set(await stage.outcomes()) == {1, 2, 3, 4, 7, 8}


async def test_a_rewind_goes_back_only_in_the_ranges_that_need_it(stage):
    queue, node = await stage.start(range(1, 41)), await stage.node()
    while queue.has_free_lane:
        await walk(stage, node, await take(queue, limit=5), {5: "waiting", 13: "waiting", 14: "waiting"})

    assert await rewind(stage)
    assert await seqs_by_lane(stage, node, await stage.queue(stage.driver)) == [[5], [13, 14, 15]]
    assert set(range(1, 41)) - set(await stage.outcomes()) == {5, 13, 14}
