"""The database's clock jumps. Only the test's own database sees it: its `now()` hides PostgreSQL's."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from centercut_shared.ledger import rescue
from centercut_shared.lifecycle.control import rescue_work
from centercut_shared.lifecycle.holds import check_for_loss
from centercut_shared.platform.database import Database
from centercut_shared.platform.migrate import migrate
from centercut_shared.platform.settings import Settings
from centercut_shared.platform.testimony import Testimony as Beats
from centercut_shared.platform.testimony import wait_until_known
from tests.harness.postgres import new_database, sql
from tests.harness.receiver import numbered
from tests.harness.waiting import until
from tests.ledger.stage import LEASE_S, Stage, take

_SHIFTED_CLOCK = """
CREATE TABLE shift AS SELECT interval '0' AS amount;
CREATE FUNCTION public.now() RETURNS timestamptz LANGUAGE sql STABLE
RETURN pg_catalog.now() + (SELECT amount FROM shift);
CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
RETURN pg_catalog.clock_timestamp() + (SELECT amount FROM shift);
"""
JUMP = "UPDATE shift SET amount = amount + $1::text::interval"
JUMPS = ["-1 hour", "40 days"]


def database(url):
    return Database(Settings(database_url=url, token="unused"), size=1)


@pytest.fixture(scope="module")
def template(postgres):
    url = new_database(postgres)

    async def lay_out():
        async with database(url) as db:
            await db.execute(f"{_SHIFTED_CLOCK} SET search_path = public, pg_catalog")
            await migrate(db)

    asyncio.run(lay_out())
    return url.rpartition("/")[2]


@pytest.fixture
def url(postgres, template):
    url = new_database(postgres, template)
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET search_path = public, pg_catalog")
    return url


@pytest.fixture
async def stage(url):
    async with AsyncExitStack() as stack:
        yield await Stage.open(stack, url)


@pytest.mark.parametrize("jump", JUMPS)
def test_a_node_that_dies_at_a_jump_is_rescued_and_nothing_is_held(
    url, quick_system, under_way, finish, jump
):
    system = quick_system(url)
    execution_id = under_way(system, count=200)
    system.nodes[0].kill()
    system.sql(JUMP, jump)
    system.add_node("newcomer")

    until(lambda: not system.get("/nodes/node-0")["available"])
    assert len(finish(system, execution_id, count=200)) <= 4
    assert system.get("/nodes/node-1")["available"]
    assert system.get("/executions/hold") == {"checking": None, "loss": None, "executions": []}


@pytest.mark.parametrize("jump", JUMPS)
async def test_after_a_jump_everyone_has_one_lease_to_report(stage, jump):
    await stage.lease("late")
    await Beats(stage.db, timeout_s=10).beat()
    await stage.db.execute("INSERT INTO witnesses (id, name) VALUES (1, 'late')")

    async def is_listed():
        await stage.driver.renew()
        await rescue_work(stage.db, LEASE_S)
        await check_for_loss(stage.db, stage.driver)
        query = "SELECT count(*) FROM {} WHERE name = 'late'"
        return [bool(await stage.db.fetchval(query.format(table))) for table in ("owners", "witnesses")]

    await stage.db.execute(JUMP, jump)
    assert await is_listed() == [True, True]
    await stage.backdate(stage.driver, "steady_since")
    assert await is_listed() == [False, False]


async def test_a_jump_ahead_takes_no_receipt_from_a_living_process(url):
    async with database(url) as elder, database(url) as newcomer:
        await Beats(elder, timeout_s=10).beat()
        await elder.execute(JUMP, "40 days")
        for db in (newcomer, elder):
            await Beats(db, timeout_s=10).beat()
        assert await elder.fetchval("SELECT questioned_at FROM lineage") is None


@pytest.mark.parametrize("jump", JUMPS)
async def test_a_newcomer_waits_for_the_others_to_commit_whatever_the_clock_says(url, jump):
    async with database(url) as elder, database(url) as newcomer:
        elder.witness.name = "elder"
        await Beats(elder, timeout_s=10).beat()
        await elder.execute("UPDATE witnesses SET has_seen_standby = true")
        await elder.execute(JUMP, jump)
        await Beats(newcomer, timeout_s=10).beat()

        waiting = asyncio.create_task(wait_until_known(newcomer, lease_s=30))
        assert not (await asyncio.wait([waiting], timeout=0.5))[0]
        while not waiting.done():
            await Beats(elder, timeout_s=10).beat()
            await asyncio.wait([waiting], timeout=0.1)
        await waiting


@pytest.mark.parametrize("is_rescued_first", [True, False])
async def test_a_clock_that_is_set_back_gives_a_doubt_no_more_time_for_its_resend(stage, is_rescued_first):
    lane = await take(await stage.start("A", idempotent=True, idempotency_window_s=7200))
    node = await stage.node()
    await (await stage.thread(node, lane))[0].mark(1)

    async def lose_node():
        await stage.backdate(node.lease)
        await rescue_work(stage.db, LEASE_S)

    async def time_left_s():
        return (await stage.thread(node, lane))[1][1]["resend_for_s"]

    if is_rescued_first:
        await lose_node()
    await stage.db.execute(JUMP, "-1 hour")
    if not is_rescued_first:
        await stage.driver.renew()
        await stage.backdate(stage.driver, "steady_since")
        await lose_node()

    # Before the rescuer's next pass, after it, and after one more.
    for _ in range(3):
        assert await time_left_s() == pytest.approx(7200, abs=120)
        await rescue.follow_clock(stage.db)


@pytest.mark.parametrize("is_noticed", [True, False])
async def test_an_old_loss_excuses_no_missing_commit_once_the_clock_is_set_back(url, is_noticed):
    async with database(url) as db:
        await db.execute("INSERT INTO losses (reason) VALUES ('an earlier one')")
        beats = Beats(db, timeout_s=10)
        await beats.beat()
        await db.execute("DELETE FROM receipts")
        await db.execute(JUMP, "-1 hour")
        if is_noticed:
            async with database(url) as of_another_process:
                await rescue.follow_clock(of_another_process)

        await beats.beat()
        assert await db.fetchval("SELECT loss FROM lineage") == f"it lacks commits of {db.witness.name}"


def test_a_release_after_the_clock_was_set_back_frees_no_earlier_file(url, new_system, receiver):
    system = new_system(url, nodes=0)
    job_id = system.define(receiver.url)
    earlier, cancelled = (system.register(job_id, [{"n": n}]) for n in (1, 2))
    system.sql("INSERT INTO losses (reason) VALUES ('a restore')")
    system.sql(JUMP, "-1 hour")
    system.post(f"/executions/{cancelled}/cancel")
    system.post("/executions/hold/release", {"reconciled": True})
    assert system.execution(earlier)["needs_reconciling"]

    system.sql(JUMP, "2 hours")
    in_its_place = system.register(job_id, numbered(4)[2:])
    assert system.execution(in_its_place)["needs_reconciling"]
