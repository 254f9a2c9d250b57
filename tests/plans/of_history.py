"""Guards of what a job's history must not slow."""

from datetime import date

from centercut_job_mgmt.access import audit_log
from centercut_job_mgmt.intake import purge
from centercut_job_mgmt.intake import routes as acceptances
from centercut_main_service.executions import routes as executions
from centercut_main_service.runs import transitions
from centercut_shared.lifecycle import obstacles
from tests.plans.guard import ALL, FEW, guard
from tests.plans.stock import PAST_FILES


@guard(FEW)
async def starting_after_many_files(db):
    earlier = "SELECT min(acceptance_no) FROM unfinished_of('LONG')"
    assert await db.fetchval(earlier) == PAST_FILES
    assert (await obstacles.situation_of(db, 1001)).row["job_id"] == "LONG"
    assert await transitions.waiting_acceptances(db, "LONG", None) == []


@guard(PAST_FILES + FEW)
async def listing_many_files(db):
    """Without statistics, the job's rows may be sorted; but only those of the page are looked into."""
    page = await db.fetch(acceptances.SQL["find"], "LONG", PAST_FILES - 3, 20, None)
    assert [row["unfinished"] for row in page] == [False, False, True]


@guard(FEW)
async def finding_the_next_file_to_purge(db):
    assert await db.fetchval(purge.SQL["lock_next_expired"], 0, 1000) == 1001
    assert not (await db.fetchrow(purge.SQL["state"], 1001))["unfinished"]


@guard(FEW)
async def listing_a_day_with_no_file(db):
    assert await db.fetch(executions.SQL["list"], None, None, date(2027, 1, 1), None, 0, 5, True, None) == []


@guard(ALL)
async def reading_the_trail_of_a_job(db):
    assert len(await db.fetch(audit_log._PAGE_OF_JOB, *[None] * 5, 0, 20, False, None, None, "LONG")) == 20
