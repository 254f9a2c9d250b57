"""When an execution goes on by itself: after errors of its driver, late answers and a failover."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import asyncpg
import pytest

from centercut_main_service.driver import adopter
from centercut_main_service.maintenance import resume_settled
from centercut_shared.ledger.rescue import revoke_all
from centercut_shared.lifecycle import starting
from centercut_shared.lifecycle.holds import check_for_loss
from centercut_shared.platform.runtime import Runtime
from centercut_shared.platform.settings import Settings
from tests.ledger.stage import EXECUTION

_SUCCEED = "INSERT INTO outcomes (execution_id, seq, state) VALUES ($1, $2, 'succeeded')"
_NOTE = """
INSERT INTO outcome_notes (execution_id, seq, source, actor, state, at)
VALUES ($1, 1, $2, 'someone', 'succeeded', now() - make_interval(hours => $3))
"""


@pytest.mark.parametrize(("progress_every", "errors", "status"), [(4, 20, "running"), (6, 5, "stopping")])
async def test_errors_of_a_driver_end_a_run_only_with_no_progress_between(
    stage, monkeypatch, progress_every, errors, status
):
    await stage.start("A" * 20)
    seen, is_done = [], asyncio.Event()

    async def drive(_, adopted, __):
        if len(seen) == 20 or await stage.db.fetchval("SELECT status <> 'running' FROM executions"):
            return is_done.set()
        seen.append(adopted)
        if len(seen) % progress_every == 0:
            await stage.db.execute(_SUCCEED, EXECUTION, len(seen))
        raise RuntimeError("rare")

    monkeypatch.setattr(adopter.Adopter, "_drive", drive)
    monkeypatch.setattr(adopter, "_RETRY_AFTER_S", 0)
    runtime = Runtime(Settings(database_url=stage.url, token="unused"), stage.db)
    await adopter.Adopter(runtime, stage.driver, SimpleNamespace()).adopt()
    await asyncio.wait_for(is_done.wait(), 30)

    assert (len(seen), await stage.db.fetchval("SELECT status FROM executions")) == (errors, status)


async def test_a_replica_whose_lease_is_being_revoked_adopts_nothing_and_does_not_wait(stage):
    """It would wait with an execution locked, which a hold needs next."""
    await stage.start("A")
    await stage.db.execute("UPDATE executions SET owner_id = NULL")
    async with stage.db.transaction(idle_s=60) as hold, stage.db.transaction(idle_s=60) as adoption:
        await revoke_all(hold)
        await adoption.execute("SET LOCAL lock_timeout = 1")

        assert await adoption.fetch(adopter.SQL["adopt"], stage.driver.owner_id, []) == []


@pytest.mark.parametrize(
    ("notes", "change", "goes_on"),
    [
        ([("late", 0)], None, True),
        ([("late", 2)], None, False),
        ([("operator", 0)], None, False),
        ([("operator", 0), ("late", 0)], None, False),
        ([("late", 0)], "INSERT INTO outcomes (execution_id, seq, state) VALUES (1, 2, 'in_doubt')", False),
        ([("late", 0)], "UPDATE executions SET cause = 'requested'", False),
        ([("late", 0)], "UPDATE executions SET stopped_with_all = true", False),
    ],
)
async def test_only_fresh_late_answers_that_leave_no_doubt_resume_a_run(
    stage, monkeypatch, notes, change, goes_on
):
    await stage.start("AB")
    await stage.db.execute(
        "UPDATE executions SET status = 'stopped', cause = 'in_doubt',"
        " resumed_at = now() - interval '4 hours', ended_at = now() - interval '3 hours'"
    )
    for source, hours_ago in notes:
        await stage.db.execute(_NOTE, EXECUTION, source, hours_ago)
    if change:
        await stage.db.execute(change)
    resumed = []

    async def resume(_, execution_id, *__):
        resumed.append(execution_id)

    monkeypatch.setattr(starting, "resume_as_it_was", resume)
    await resume_settled(stage.db, ZoneInfo("UTC"))

    assert resumed == [EXECUTION] * goes_on


@pytest.mark.parametrize(("silent_s", "losses"), [(11, 0), (14, 1)])
async def test_under_a_short_lease_a_witness_still_has_time_for_hung_connections(stage, silent_s, losses):
    await stage.start("A")
    await stage.db.execute("INSERT INTO witnesses (id, name, owes_testimony) VALUES (1, 'slow', true)")
    question = "UPDATE lineage SET change = 'failed over', questioned_at = now() - make_interval(secs => $1)"
    await stage.db.execute(question, silent_s)
    stage.driver.seconds = 3
    with suppress(asyncpg.CannotConnectNowError):  # Nothing commits while the question is open.
        await check_for_loss(stage.db, stage.driver)

    assert await stage.db.fetchval("SELECT count(*) FROM losses") == losses
