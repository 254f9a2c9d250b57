"""Work on many records is taken in turns and in batches. The thresholds are lowered to a few."""

import asyncio
from contextlib import suppress

import pytest

from centercut_main_service import maintenance
from centercut_main_service.driver import between_walks
from centercut_main_service.executions import rounds
from centercut_shared.ledger import doubts
from centercut_shared.platform.database import after_commit
from tests.ledger.stage import EXECUTION

GIVE_ALL = "INSERT INTO outcomes (execution_id, seq, state) SELECT execution_id, seq, $1 FROM records"


@pytest.fixture
async def failed(stage, monkeypatch):
    monkeypatch.setattr(rounds, "LARGE_RECORDS", 2)
    monkeypatch.setattr(rounds, "_large_repairs", asyncio.Semaphore(rounds.LARGE_AT_ONCE))
    await stage.start("ABC")
    await stage.db.execute(GIVE_ALL, "failed")
    return stage


async def test_large_repairs_leave_a_connection_free(failed):
    at_work, may_end = asyncio.Semaphore(0), asyncio.Event()

    async def repair():
        async with rounds.repairing(failed.db, EXECUTION):
            at_work.release()
            await may_end.wait()

    repairs = asyncio.gather(*(repair() for _ in range(5)))
    for _ in range(rounds.LARGE_AT_ONCE):
        await at_work.acquire()
    for _ in range(20):
        assert await failed.db.fetchval("SELECT true")
    assert at_work.locked()
    may_end.set()
    await repairs


async def test_a_large_round_is_left_to_a_loop_of_its_own(failed, monkeypatch):
    created, large_is_due = [], asyncio.Event()

    async def create(_, execution_id):
        created.append(execution_id)

    monkeypatch.setattr(rounds, "reregister_automatically", create)
    await failed.db.execute("UPDATE executions SET next_round_at = now()")
    await maintenance.create_due_rounds(failed.db, large_is_due)
    assert (created, large_is_due.is_set()) == ([], True)
    await maintenance.create_large_rounds(failed.db)
    assert created == [EXECUTION]


@pytest.mark.parametrize("count", [6, 7])
async def test_a_resume_makes_every_doubt_due_with_a_commit_for_each_batch(stage, monkeypatch, count):
    monkeypatch.setattr(doubts, "RECHECKS_AT_ONCE", 3)
    await stage.start(range(10, 10 + count), idempotent=True)
    await stage.db.execute(GIVE_ALL, "in_doubt")
    await stage.db.execute("UPDATE lanes SET cursor = 99, remaining = 0; UPDATE executions SET starts = 2")

    assert await between_walks.prepare(stage.db, EXECUTION, stage.driver.owner_id)
    assert list((await stage.outcomes("recheck")).values()) == [True] * count
    assert len(set((await stage.outcomes("xmin")).values())) == -(-count // 3)
    assert tuple(await stage.db.fetchrow("SELECT cursor, remaining FROM lanes")) == (9, count)


async def test_a_loop_is_woken_by_a_commit_alone(stage):
    woken = asyncio.Event()
    with suppress(ZeroDivisionError):
        async with stage.db.transaction() as transaction:
            after_commit(transaction, woken.set)
            raise ZeroDivisionError
    async with stage.db.transaction() as transaction:
        after_commit(transaction, woken.set)
        assert not woken.is_set()
    assert woken.is_set()
