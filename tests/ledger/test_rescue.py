"""What becomes of the lanes and marks of a process that has fallen silent."""

import asyncio

from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import journal
from centercut_shared.lifecycle.control import rescue_work
from tests.ledger.stage import EXECUTION, LEASE_S, send, take

WAITS = "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


async def owners(stage):
    return {row["name"] for row in await stage.db.fetch("SELECT name FROM owners")}


async def test_only_the_last_mark_of_each_of_its_lanes_falls_into_doubt(stage):
    queue = await stage.start("AAAAABBBCC")
    lost, alive = await stage.node("lost"), await stage.node("alive")
    calling, resting, other = [await take(queue) for _ in range(3)]
    claim, records = await stage.thread(lost, calling)
    await send(claim, records[1])
    claim.note(records[2], Verdict("held"))
    await send(claim, records[3], Verdict("failed"))
    await claim.mark(4)
    claim, records = await stage.thread(lost, resting)
    await send(claim, records[6])
    await claim.mark(None)
    await (await stage.thread(alive, other))[0].mark(9)

    await stage.backdate(lost.lease)
    await rescue_work(stage.db, LEASE_S)

    assert await stage.outcomes() == {1: "succeeded", 2: "held", 3: "failed", 4: "in_doubt", 6: "succeeded"}
    assert (await stage.outcomes("(node, error_code, key, amount)"))[4] == ("lost", "NODE_LOST", "A", 4)
    assert [await stage.row(lane) for lane in (calling, resting, other)] == [
        (None, None, 0, 5),
        (None, None, 0, 3),
        (alive.lease.owner_id, 9, 0, 2),
    ]


async def test_a_mark_that_was_taken_back_leaves_no_doubt(stage):
    lane, node = await take(await stage.start("AA")), await stage.node()
    claim, records = await stage.thread(node, lane)
    await send(claim, records[1])
    await claim.mark(2)
    await claim.mark(None)

    await stage.backdate(node.lease)
    await rescue_work(stage.db, LEASE_S)
    assert (await owners(stage), await stage.outcomes()) == ({"driver"}, {1: "succeeded"})


async def test_the_window_for_a_resend_counts_from_the_claim(stage):
    lane = await take(await stage.start("A", idempotent=True, idempotency_window_s=3600))
    node = await stage.node()
    await (await stage.thread(node, lane))[0].mark(1)

    await stage.backdate(node.lease)
    await rescue_work(stage.db, LEASE_S)
    window = "(recheck, extract(epoch FROM resend_until - (SELECT claimed_at FROM lanes)))"
    assert await stage.outcomes(window) == {1: (True, 3600)}


async def test_after_an_outage_everyone_has_one_lease_to_report(stage):
    late, punctual = await stage.lease("late"), await stage.lease("punctual")
    for lease in (stage.driver, late, punctual):
        await stage.backdate(lease, leases=1.5)
    await stage.driver.renew()
    await rescue_work(stage.db, LEASE_S)
    assert await owners(stage) == {"driver", "late", "punctual"}

    await stage.backdate(stage.driver, "steady_since")
    await stage.backdate(punctual, leases=0.9)
    await rescue_work(stage.db, LEASE_S)
    assert await owners(stage) == {"driver", "punctual"}


async def test_a_silent_driver_loses_its_execution_and_its_nodes_keep_their_lanes(stage):
    lane, node = await take(await stage.start("A")), await stage.node()
    await (await stage.thread(node, lane))[0].mark(1)

    await stage.backdate(stage.driver)
    await rescue_work(stage.db, LEASE_S)
    assert await stage.db.fetchval("SELECT owner_id FROM executions") is None
    assert (await stage.row(lane), await stage.outcomes()) == ((node.lease.owner_id, 1, 0, 1), {})


async def test_the_rescuer_waits_for_a_write_under_way_and_sees_its_mark(stage):
    lane, node = await take(await stage.start("AA")), await stage.node()
    claim, _ = await stage.thread(node, lane)
    await claim.mark(1)
    await stage.backdate(node.lease)

    async with asyncio.timeout(30), stage.db.transaction(idle_s=30) as transaction:
        outcome = journal.Outcome(EXECUTION, 1, claim.turn, "succeeded", next_seq=2)
        await journal.write(transaction, node.lease.owner_id, 0, "node", [outcome], [])
        rescuer = asyncio.create_task(rescue_work(stage.db, LEASE_S))
        while not (rescuer.done() or await stage.db.fetchval(WAITS)):
            await asyncio.sleep(0.01)
    await rescuer

    assert await stage.outcomes() == {1: "succeeded", 2: "in_doubt"}
