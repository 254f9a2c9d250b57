"""Every query that touches records or outcomes works in step with its task, whatever the statistics say."""

import asyncio

import pytest

from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from tests.harness.postgres import migrated_database
from tests.plans import named, of_handovers, of_history, of_reading, of_repairs, of_sending, stock  # noqa: F401  They fill GUARDS.
from tests.plans.guard import GUARDS
from tests.plans.watch import watching


def database(url):
    return Database(Settings(database_url=url, token="unused"), size=1, timeout_s=60)


async def lay_out(url, scripts):
    async with database(url) as db:
        for script in scripts:
            await db.execute(script)


@pytest.fixture(scope="module", params=stock.STATISTICS)
def database_url(request, postgres):
    url = migrated_database(postgres)
    asyncio.run(lay_out(url, stock.STATISTICS[request.param]))
    return url


@pytest.mark.parametrize("name", GUARDS)
async def test_rows_read_are_within_the_budget(database_url, name):
    guard = GUARDS[name]
    async with database(database_url) as db, watching(db) as watch:
        await guard.call(watch)

    assert guard.queries <= watch.names
    rows, step = watch.busiest_step()
    assert rows <= guard.most_rows, step
    assert watch.list_searches() == []
    runs, statement = watch.most_runs()
    assert runs <= guard.most_runs, statement


def test_every_query_that_touches_records_or_outcomes_has_a_guard():
    guarded = set().union(*(guard.queries for guard in GUARDS.values()))
    assert set(named.touching()) == guarded


def test_no_such_query_hides_in_python():
    assert [path.name for path in named.sources(".py") if named.names_a_big_table(path.read_text())] == []


@pytest.mark.parametrize(
    ("query", "does_touch"),
    [
        ("SELECT 1 FROM executions e, outcomes o", True),
        ("DELETE FROM lanes USING\n  public.records r", True),
        ("SELECT unsent_seqs($1)", True),
        ("SELECT state, records FROM current_tallies -- not FROM records", False),
    ],
)
def test_the_search_knows_such_a_query(query, does_touch):
    assert named.touches(query) is does_touch
