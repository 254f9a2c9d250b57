"""Which commits a process answers for, and the fence that asks for them."""

import asyncio

import asyncpg
import pytest

from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from centercut_shared.platform.testimony import Testimony as Beats
from centercut_shared.platform.witness import CommitInDoubt, Witness
from tests.harness.postgres import migrated_database, sql

WRITE = "INSERT INTO audit_log (actor, action, target) VALUES ('me', 'write', 'x')"


def test_of_two_commits_that_overlap_neither_stands_for_the_other():
    witness = Witness()
    with witness.committing() as first, witness.committing() as second:
        assert witness.oldest_needed == first.number
    with witness.committing() as third:
        assert sorted(third.earlier) == [first.number, second.number]
    with pytest.raises(TimeoutError), witness.committing():
        raise TimeoutError
    with witness.committing() as last:
        assert last.earlier == [third.number]


def test_a_commit_that_a_testimony_left_out_is_not_acted_on():
    witness = Witness()
    with pytest.raises(CommitInDoubt), witness.committing(), witness.testifying():
        pass


def test_a_role_with_no_privileges_is_fenced_and_keeps_few_receipts(postgres):
    url = migrated_database(postgres)
    sql(url, "CREATE ROLE plain LOGIN PASSWORD 'plain' IN ROLE pg_read_all_data, pg_write_all_data")

    async def write(db):
        async with db.transaction() as transaction:
            await transaction.execute(WRITE)

    async def scenario():
        settings = Settings(database_url=f"postgresql://plain:plain@{url.partition('@')[2]}", token="unused")
        async with Database(settings, size=4) as db:
            beats = Beats(db, timeout_s=10)
            for _ in range(10):
                await asyncio.gather(beats.beat(), *(write(db) for _ in range(6)))
            await beats.beat()
            await beats.beat()
            assert await db.fetchval("SELECT count(*) FROM receipts") == 2

            await db.execute("DELETE FROM receipts")
            with pytest.raises(asyncpg.CannotConnectNowError):
                await write(db)
            await beats.beat()
            assert await db.fetchval("SELECT loss FROM lineage") == f"it lacks commits of {db.witness.name}"
            assert await db.fetchval("SELECT count(*) FROM audit_log") == 60

    asyncio.run(scenario())


def test_the_receipts_of_processes_that_ended_long_ago_go(postgres):
    url = migrated_database(postgres)
    sql(
        url,
        "INSERT INTO receipts VALUES (1, 1, now() - interval '31 days'), (2, 1, now() - interval '1 day')",
    )
    sql(url, "SELECT leave_receipt(3, 'new', 1, '{}')")
    assert [witness for (witness,) in sql(url, "SELECT witness FROM receipts ORDER BY 1")] == [2, 3]


def test_another_branch_of_neon_counts_as_a_restored_copy(postgres):
    """Neon names the branch in a setting, and keeps all else by which a server is known."""
    url = migrated_database(postgres)

    def change_on(branch):
        sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET neon.timeline_id = '{branch}'")
        sql(url, "SELECT note_lineage() WHERE NOT EXISTS (SELECT FROM lineage)")
        return sql(url, "SELECT change_since(lineage) FROM lineage")[0][0]

    assert change_on("first") is None
    assert change_on("restored") == "is a restored copy"
