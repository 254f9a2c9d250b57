"""Guards of what operators have done to records."""

from centercut_main_service.executions import resolving
from centercut_shared.contracts.execution import Resolution
from centercut_shared.ledger import (
    corrections,
    erasure,
    finder,
    late_changes,
    lookup,
    records,
    resolve,
    rounds,
)
from centercut_shared.ledger.touched import Survey
from tests.plans.guard import ALL, FEW, PLAN, WHOLE_FILE, guard
from tests.plans.of_reading import FOLLOW
from tests.plans.stock import (
    BAD,
    BAD_KEYS,
    FAILED,
    IN_DOUBT,
    MANY,
    NEARLY_DONE,
    NEARLY_DONE_BY_KEY,
    NEW,
    PENDING,
)

EVERY_SEQ = list(range(1, MANY + 1))


async def reregister(db, execution_id, named=None):
    seqs = await rounds.failed_records(db, execution_id, None, named)
    held = await rounds.held_behind(db, execution_id, seqs)
    await Survey(db).add_picked("reregister", execution_id, "failed", seqs)
    await rounds.create(db, {execution_id: seqs}, automatically=False)
    return len(seqs), len(held)


@guard(FEW, "rounds.failed_records rounds.held_behind rounds.create_round touched.picked")
async def reregistering_few(db):
    assert await reregister(db, NEARLY_DONE_BY_KEY) == (10, 10)
    assert await reregister(db, NEARLY_DONE, [FAILED]) == (1, 0)


@guard(ALL, "rounds.failed_records rounds.held_behind rounds.create_round touched.picked")
async def reregistering_many(db):
    assert await reregister(db, BAD) == (BAD_KEYS, BAD_KEYS)


@guard(ALL, "rounds.out_of_order")
async def checking_the_order(db):
    execution = {"id": BAD, "acceptance_id": BAD, "sequence_key": "key"}
    assert len(await rounds.out_of_order(db, execution, EVERY_SEQ[:BAD_KEYS])) == BAD_KEYS // 2


async def decide(db, execution_id, seqs):
    resolution = Resolution.model_construct(state="failed", records=seqs, note="checked")
    return len(await resolve.decide_doubts(db, execution_id, PLAN, resolution, is_active=False))


@guard(FEW, "resolve.resolve_doubts resolve.skip_pending resolve.unskip")
async def resolving_few(db):
    assert await decide(db, NEARLY_DONE, [IN_DOUBT, IN_DOUBT + 1]) == 2
    assert await decide(db, NEARLY_DONE_BY_KEY, None) == 10
    assert len(await resolve.skip_pending(db, NEARLY_DONE, PLAN, [PENDING, PENDING + 1])) == 2
    await resolve.unskip(db, NEARLY_DONE, [PENDING], "root")


@guard(ALL, "resolve.resolve_doubts resolve.skip_pending resolving.states")
async def resolving_many(db):
    assert len(await db.fetch(resolving.SQL["states"], [BAD], EVERY_SEQ)) == 4
    assert await decide(db, BAD, EVERY_SEQ) == BAD_KEYS // 2
    assert len(await resolve.skip_pending(db, NEW, PLAN, EVERY_SEQ)) == MANY


@guard(ALL, "resolve.end_waiting resolve.give_outcome resolve.passed_over")
async def confirming_what_the_database_forgot(db):
    assert len(await resolve.confirm_pending(db, NEW, EVERY_SEQ[-BAD_KEYS:])) == BAD_KEYS


@guard(
    FEW, "late_changes.apply resolving.states resolving.in_state lookup.index_captured lookup.find_captured"
)
async def hearing_of_a_return(db):
    changes = [late_changes.Change(7, "returned", captured='{"id": "po_7"}')]
    assert await late_changes.apply(db, NEARLY_DONE_BY_KEY, changes, "operator", "hook") == [7]
    await lookup.index_captured(db, NEARLY_DONE_BY_KEY)
    assert await lookup.find_captured(db, NEARLY_DONE_BY_KEY, "id", "po_7") == [7]
    assert await db.fetch(resolving.SQL["states"], [NEARLY_DONE_BY_KEY], [7])
    assert await db.fetch(resolving.SQL["in_state"], [NEARLY_DONE_BY_KEY], "returned", None, False)


@guard(ALL, "late_changes.apply lookup.index_captured")
async def hearing_of_many_returns(db):
    # What is rolled back stays in the indexes, so this keeps off the round whose few failures are counted.
    changes = [late_changes.Change(seq, "returned") for seq in EVERY_SEQ]
    assert len(await late_changes.apply(db, NEARLY_DONE_BY_KEY, changes, "statement", "root")) == MANY
    await db.execute(
        "INSERT INTO captured_backlog (execution_id, seqs) VALUES ($1, $2)", NEARLY_DONE_BY_KEY, EVERY_SEQ
    )
    await lookup.index_captured(db, NEARLY_DONE_BY_KEY)


@guard(ALL, "lookup.scan")
async def matching_by_content(db):
    assert await lookup.scan(db, NEW, {"n": "7"}, None) == [7]


@guard(FEW, "corrections.standing corrections.any_taken corrections.supersede")
async def correcting_few(db):
    await db.execute(FOLLOW, NEARLY_DONE, NEW)
    assert (await corrections.Standing.of(db, NEARLY_DONE)).is_unsent(FAILED)
    assert await corrections.supersede(db, NEARLY_DONE, [FAILED, FAILED + 10], 2, [1, 2])


@guard(4 * MANY, "corrections.supersede corrections.withdraw corrections.hold_again", most_runs=40)
async def correcting_many_and_cancelling_that(db):
    await db.execute(FOLLOW, BAD, NEW)
    seqs = EVERY_SEQ[: 2 * BAD_KEYS]
    assert await corrections.supersede(db, BAD, seqs, 2, seqs)
    await db.execute("UPDATE acceptances SET cancelled_at = now() WHERE id = $1", NEW)
    await db.execute("UPDATE executions SET status = 'cancelled' WHERE id = $1", NEW)
    await corrections.withdraw(db, NEW)
    assert await db.fetchval("SELECT held FROM execution_views WHERE id = $1", BAD) == BAD_KEYS


@guard(4 * MANY, "corrections.standing corrections.any_taken corrections.supersede")
async def correcting_many_of_a_cancelled_file(db):
    await db.execute(FOLLOW, BAD, NEW)
    await db.execute("UPDATE executions SET status = 'cancelled' WHERE id = $1", BAD)
    unsent = list((await corrections.Standing.of(db, BAD)).unsent)
    assert await corrections.supersede(db, BAD, unsent, 2, unsent)


@guard(FEW, "erasure.standing erasure.jobs_with_copies erasure.replies_to_whole_batches erasure.erase")
async def erasing(db):
    await finder.prefer_indexes(db)
    job_id, number = await db.fetchrow("SELECT job_id, acceptance_no FROM acceptances WHERE id = $1", BAD)
    (file,) = await erasure.lock_with_corrections(db, job_id, [(number, 5), (number, 6)])
    files = [dict(file) | {"finished": [5, 6]}]
    await erasure.jobs_with_copies(db, files)
    await erasure.erase(db, files)


@guard(WHOLE_FILE, "erasure.forget_reply_to_batch")
async def erasing_the_reply_to_a_batch(db):
    await db.execute(erasure.SQL["forget_reply_to_batch"], BAD, 1000, "{}")


@guard(WHOLE_FILE, "records.purge")
async def purging(db):
    await records.purge(db, BAD, [BAD])


@guard(ALL, "lookup.parts_to_index lookup.index lookup.find")
async def indexing_keys(db):
    await lookup.index(db, NEW)
    assert len(await lookup.find(db, "K7", [(NEW, 0)], 100)) == MANY // BAD_KEYS
