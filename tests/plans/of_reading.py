"""Guards of exports, searches, reviews and reconciliation."""

import io
from datetime import UTC

from centercut_aggregation import exports, results, search
from centercut_aggregation.record_reader import RecordReader
from centercut_job_mgmt.approval import routes
from centercut_job_mgmt.parsing.messages import StatementKey
from centercut_job_mgmt.reconciliation.matching import StatementComparison, fitted
from centercut_job_mgmt.reconciliation.terms import MatchedField
from centercut_job_mgmt.repeats import history, store
from centercut_shared.contracts.reconciliation import ReconcileOptions
from centercut_shared.ledger import corrections, finder, present
from tests.plans.guard import ALL, FEW, WHOLE_FILE, guard
from tests.plans.stock import BAD, FAILED, LONG, MANY, NEARLY_DONE, NEARLY_DONE_BY_KEY, NEW

LINES = "record_reader.lines record_reader.latest_rounds"
EVERY_STATE = ("pending", "succeeded", "failed", "in_doubt", "held")
FOLLOW = """
WITH moved AS (UPDATE acceptances SET job_id = 'J' || $1::bigint, acceptance_no = 2 WHERE id = $2)
UPDATE executions SET started_at = now() WHERE id IN ($1, $2)
"""


async def export(db, execution_id, states, after=0, limit=LONG):
    reader = await RecordReader.of_execution(db, execution_id)
    return sum([len(batch) async for batch in reader.batches(states, after, limit)])


@guard(FEW, f"{LINES} record_reader.every_seq")
async def reading_a_page(db):
    assert await export(db, NEARLY_DONE, EVERY_STATE, 3000, 50) == 50


@guard(FEW, f"{LINES} record_reader.unsuccessful_seqs")
async def exporting_few_failures(db):
    assert await export(db, NEARLY_DONE, ["failed", "held", "in_doubt"]) == 30


@guard(FEW, f"{LINES} record_reader.unsent_seqs")
async def exporting_what_is_pending_of_a_run_that_is_nearly_done(db):
    assert await export(db, NEARLY_DONE, ["pending"]) == 30
    assert await export(db, NEARLY_DONE_BY_KEY, ["pending", "failed"]) == 40


@guard(FEW, LINES)
async def reading_a_page_of_one_state(db):
    assert await export(db, NEW, ["pending"], 1000, 50) == 50
    assert await export(db, NEARLY_DONE, ["succeeded"], 3000, 50) == 50


@guard(FEW, f"{LINES} record_reader.sent_seqs")
async def exporting_the_successes_of_a_trial(db):
    await db.execute("INSERT INTO outcomes (execution_id, seq, state) VALUES ($1, 5, 'succeeded')", NEW)
    assert await export(db, NEW, ["succeeded"]) == 1


@guard(ALL, LINES)
async def exporting_many(db):
    assert await export(db, BAD, ["pending", "failed", "held", "in_doubt"]) == MANY


@guard(FEW, "finder.acceptances search.story search.every_round results.errors_of_records routes.first")
async def looking_up_records(db):
    assert await db.fetch(results.SQL["errors_of_records"], NEARLY_DONE, [1, FAILED])
    assert len(await routes._sample(db, "first", NEARLY_DONE)) == 10
    await finder.prefer_indexes(db)
    job_id = f"J{NEARLY_DONE}"
    assert await db.fetch(finder.SQL["acceptances"], job_id, None, None, 0, False)
    assert (await db.fetchrow(search.SQL["story"], job_id, 1, FAILED))["state"] == "failed"
    assert len(await search._lines(db, job_id, [(1, 5), (1, FAILED)])) == 2


@guard(FEW, "history.bodies")
async def reading_the_originals_of_corrections(db):
    assert all(body for _, body in await db.fetch(history.SQL["bodies"], BAD, [1, 7]))


@guard(ALL, "routes.largest exports.captured_names store.rows")
async def reading_a_round_through(db):
    assert len(await routes._sample(db, "largest", BAD)) == 10
    await db.fetch(exports.SQL["captured_names"], [BAD])
    assert len(await db.fetch(store.SQL["rows"], BAD)) == MANY


@guard(FEW, f"{LINES} record_reader.unsuccessful_seqs")
async def reading_present_states(db):
    await db.execute(FOLLOW, NEARLY_DONE, NEW)
    assert await corrections.supersede(db, NEARLY_DONE, [FAILED, FAILED + 1], 2, [1, 2])
    await db.execute("INSERT INTO outcomes (execution_id, seq, state) VALUES ($1, 1, 'in_doubt')", NEW)
    reader = await RecordReader.of_acceptance(db, f"J{NEARLY_DONE}", 1)
    assert sum([len(batch) async for batch in reader.batches(["in_doubt"], 0, LONG)]) == 11
    assert (await present.totals(db, [NEARLY_DONE]))[NEARLY_DONE].counts.in_doubt == 11


@guard(WHOLE_FILE, "matching.lengths matching.has_both_signs")
async def fitting_a_match(db):
    assert (await fitted(db, MatchedField("n", StatementKey("n", "words")), NEW)).key.lengths
    assert not (await fitted(db, MatchedField("n", StatementKey("n", "amount")), NEW)).key.is_signed


@guard(WHOLE_FILE, "matching.read_ledger matching.flag_shared matching.flag_erased")
async def reconciling(db):
    await db.execute(FOLLOW, BAD, NEW)
    rows = "".join(f"{n}\t{n}\t{n}\tposted\t\\N\t1\t\\N\n" for n in range(1, MANY + 1))
    comparison = StatementComparison(db, NEW, [MatchedField("n", StatementKey("n", "text"))])
    await comparison.load(io.BytesIO(rows.encode()))
    await comparison.judge(with_amounts=True)
    assert (await comparison.flag_shared(ReconcileOptions(match=["n"]), UTC)).acceptances == [1]


@guard(WHOLE_FILE, "matching.read_corrections")
async def reconciling_corrected_records(db):
    await db.execute(FOLLOW, BAD, NEW)
    unsent = list((await corrections.Standing.of(db, BAD)).unsent)
    assert await corrections.supersede(db, BAD, unsent, 2, unsent)
    await StatementComparison(db, BAD, [MatchedField("n", StatementKey("n", "text"))]).load(io.BytesIO())
    assert await db.fetchval("SELECT count(*) FROM ours WHERE is_correction") == len(unsent)
