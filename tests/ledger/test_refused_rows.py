"""The database refuses an outcome's row."""

import asyncio
from zoneinfo import ZoneInfo

import asyncpg
import pytest

from centercut_main_service.driver import between_walks
from centercut_processing_service.interruptions import LaneLost
from centercut_shared.contracts.problems import Conflict
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import set_aside
from centercut_shared.lifecycle import control
from centercut_shared.lifecycle.control import rescue_work
from tests.ledger.stage import EXECUTION, LEASE_S, send, take


async def refuse(stage, rows):
    await stage.db.execute(f"ALTER TABLE outcomes ADD CONSTRAINT in_the_way CHECK (NOT ({rows}))")


async def allow(stage):
    await stage.db.execute("ALTER TABLE outcomes DROP CONSTRAINT in_the_way")


async def restore(stage):
    async with stage.db.transaction() as transaction:
        await set_aside.restore(transaction, EXECUTION)


async def status_and_reason(stage):
    return tuple(await stage.db.fetchrow("SELECT status, reason FROM executions"))


async def send_together(stage, keys, reply="private"):
    """Each thread's record was sent. Returns the node and the claims, whose outcomes are not yet stored."""
    queue, node = await stage.start(keys), await stage.node()
    threads = [await stage.thread(node, await take(queue)) for _ in keys]
    for claim, records in threads:
        await send(claim, records[min(records)], Verdict("succeeded", 200, reply))
    return node, [claim for claim, _ in threads]


async def release_together(claims):
    results = await asyncio.gather(*(claim.release() for claim in claims), return_exceptions=True)
    return [isinstance(result, LaneLost) for result in results]


async def test_the_rest_of_its_batch_is_stored_and_it_is_kept_until_the_database_takes_it(stage, caplog):
    _, claims = await send_together(stage, "ABCDE")
    await refuse(stage, "seq = 4")

    assert await release_together(claims) == [False, False, False, True, False]
    assert sorted(await stage.outcomes()) == [1, 2, 3, 5]
    status, reason = await status_and_reason(stage)
    assert (status, "record 4" in reason, "in_the_way" in reason) == ("stopping", True, True)
    assert "private" not in str([vars(record) for record in caplog.records])
    with pytest.raises(Conflict, match=r"record 4 .* succeeded"):
        await restore(stage)
    with pytest.raises(asyncpg.IntegrityConstraintViolationError):
        await stage.db.execute("UPDATE executions SET status = 'running'")

    await allow(stage)
    await restore(stage)
    assert await stage.outcomes("response") == dict.fromkeys(range(1, 6), "private")


@pytest.mark.parametrize("reply", ["private", "\0", "\ud83d"], ids=["constraint", "NUL", "surrogate"])
async def test_where_only_the_reply_is_refused_the_outcome_is_stored_without_it(stage, reply):
    _, claims = await send_together(stage, "A", reply)
    await refuse(stage, "response = 'private'")

    assert await release_together(claims) == [True]
    await restore(stage)
    assert (await stage.outcomes(), await stage.outcomes("response")) == ({1: "succeeded"}, {1: None})


async def test_a_refused_doubt_holds_up_no_rescue(stage):
    node, _ = await send_together(stage, "AB")
    await refuse(stage, "seq = 1")
    await stage.backdate(node.lease)
    await rescue_work(stage.db, LEASE_S)

    assert (await stage.outcomes(), (await status_and_reason(stage))[0]) == ({2: "in_doubt"}, "stopping")
    assert await stage.db.fetch("SELECT FROM lanes WHERE owner_id IS NOT NULL") == []
    await allow(stage)
    await restore(stage)
    assert await stage.outcomes() == {1: "in_doubt", 2: "in_doubt"}


async def test_a_cancel_does_not_give_up_a_record_that_was_applied(stage):
    _, claims = await send_together(stage, "A")
    await refuse(stage, "true")
    async with stage.db.transaction() as transaction:
        await control.cancel(transaction, EXECUTION, "ann")
    await release_together(claims)

    assert not await between_walks.conclude(stage.db, EXECUTION, stage.driver.owner_id, ZoneInfo("UTC"))
    await allow(stage)
    assert await between_walks.conclude(stage.db, EXECUTION, stage.driver.owner_id, ZoneInfo("UTC"))
    assert (await stage.outcomes(), (await status_and_reason(stage))[0]) == ({1: "succeeded"}, "cancelled")
