"""Guards of what nodes and drivers run."""

from centercut_main_service.driver import driver
from centercut_shared.contracts.chunk import ChunkOrder
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import (
    accepted,
    dead_ends,
    doubts,
    journal,
    lanes,
    late_answers,
    rescue,
    set_aside,
    unclear,
)
from tests.plans.guard import ALL, FEW, WHOLE_FILE, guard
from tests.plans.stock import (
    BAD,
    BAD_KEYS,
    BAD_PARALLEL,
    IN_DOUBT,
    LANES,
    MANY,
    NEARLY_DONE,
    NEARLY_DONE_BY_KEY,
    NEW,
    PENDING,
)

OWNER = "INSERT INTO owners (name) VALUES ('node') RETURNING id"
RUN = "UPDATE executions SET status = 'running', owner_id = $2 WHERE id = $1"


async def running(db, execution_id):
    owner_id = await db.fetchval(OWNER)
    await db.execute(RUN, execution_id, owner_id)
    return owner_id


@guard(FEW, "journal.read_chunk journal.write journal.has_outcome")
async def walking(db):
    for execution_id, lane in ((NEARLY_DONE, 3000), (NEARLY_DONE_BY_KEY, 3)):
        owner_id, order = (
            await running(db, execution_id),
            ChunkOrder(execution_id, 2, 0, lane, 0, 2900, 99, 20),
        )
        assert len(await journal.read_chunk(db, order, by_key=execution_id == NEARLY_DONE_BY_KEY)) == 20
        outcome = journal.Outcome(execution_id, PENDING, 1, "succeeded")
        assert await journal.write(db, owner_id, 0, "node", [outcome], []) == journal.Written([], 0)
        assert await journal.is_stored(db, outcome)


@guard(ALL, "lanes.lengths lanes.key_counts lanes.join")
async def making_lanes(db):
    def all_into_one(lengths):
        assert len(lengths) == LANES
        return dict.fromkeys(range(1, LANES), 0)

    await lanes.make_once(db, NEW, by_key=True, joins=all_into_one, joins_by_keys=True)


@guard(FEW, "lanes.cut")
async def cutting_a_range(db):
    await lanes.make_once(db, NEW, by_key=False)
    assert len(await lanes.cut(db, NEW, await running(db, NEW), 2**31 - 1, 0, [10] * 5)) == 6


@guard(FEW, "accepted.due_page accepted.read")
async def following_up(db):
    few = list(range(IN_DOUBT, IN_DOUBT + 10))
    accept = "UPDATE outcomes SET state = 'accepted' WHERE execution_id = $1 AND state = 'in_doubt'"
    await db.execute(accept, NEARLY_DONE)
    now = await db.fetchval("SELECT now() + interval '1 minute'")
    assert (await accepted.due_page(db, NEARLY_DONE, 0, 1, None, now)).seqs == few
    assert (await accepted.due_page(db, NEARLY_DONE, 0, 1, now, now)).seqs == []
    assert len(await accepted.read(db, NEARLY_DONE, few, with_bodies=True)) == 10


@guard(FEW, "unclear.doubts unclear.page unclear.one unclear.settle")
async def judging_again(db):
    answer = "SET http_status = 200, response = '', error_code = 'E'"
    await db.execute(f"UPDATE outcomes {answer} WHERE execution_id = $1 AND state = 'in_doubt'", NEARLY_DONE)
    assert len(await unclear.page(db, NEARLY_DONE)) == await unclear.count_new(db, NEARLY_DONE, 20) == 10
    assert (await unclear.stored_reply(db, NEARLY_DONE, IN_DOUBT))["body"]
    await unclear.settle(db, NEARLY_DONE, [unclear.Settlement(IN_DOUBT, "failed", "E", None, False)])


@guard(FEW, "doubts.learn doubts.give_up doubts.late")
async def settling_one_doubt(db):
    finding = doubts.Finding(NEARLY_DONE_BY_KEY, IN_DOUBT, "node", Verdict("succeeded", 200), "found")
    await doubts.give_up_rechecks(db, NEARLY_DONE_BY_KEY, [IN_DOUBT])
    await doubts.report_late(db, finding, 1, holds=False)
    await doubts.learn(db, finding, "inquiry")


@guard(FEW, "doubts.learn doubts.give_up doubts.late")
async def settling_one_doubt_of_many(db):
    finding = doubts.Finding(BAD, MANY // 2 + 2, "node", Verdict("succeeded", 200), "found")
    await doubts.give_up_rechecks(db, BAD, [finding.seq])
    await doubts.report_late(db, finding, 1, holds=False)
    await doubts.learn(db, finding, "inquiry")


@guard(FEW, "doubts.whole_batches")
async def reading_a_batch_in_doubt(db):
    seq = MANY // 2 + 2
    await db.execute(
        "UPDATE outcomes SET turn = 1, batch = $3 WHERE execution_id = $1 AND seq = $2", BAD, seq, [seq]
    )
    assert len(await doubts.whole_batches(db, BAD, [seq])) == 1


REOPEN = """
INSERT INTO outcome_notes (execution_id, seq, source, actor, state) VALUES ($1, $2, 'operator', '', 'failed')
"""


async def succeed_late(db, execution_id, seq):
    await db.execute(REOPEN, execution_id, seq)
    finding = doubts.Finding(execution_id, seq, "node", Verdict("succeeded", 200), "late")
    await late_answers.check_refusal(db, finding, 1)
    await late_answers.settle_success(db, finding, 1)


@guard(
    FEW,
    "late_answers.was_taken_for_paid late_answers.successor late_answers.place late_answers.is_marked"
    " late_answers.succeed late_answers.was_changed late_answers.take_lane",
)
async def following_a_late_success(db):
    await running(db, NEARLY_DONE_BY_KEY)
    await succeed_late(db, NEARLY_DONE_BY_KEY, PENDING)
    await db.execute(late_answers.SQL["was_changed"], BAD, 1, NEW, 1)
    await db.execute(late_answers.SQL["take_lane"], NEARLY_DONE_BY_KEY, PENDING)


@guard(ALL, "late_answers.free_held late_answers.fail_first_held")
async def releasing_a_key(db):
    key = await db.fetchval(
        "SELECT key FROM outcomes WHERE execution_id = $1 AND state = 'held' LIMIT 1", BAD
    )
    await db.execute(late_answers.SQL["fail_first_held"], BAD, key, 0, late_answers.NOT_SENT)
    await db.execute(late_answers.SQL["free_held"], BAD, key, 0)


@guard(FEW, "rescue.lost_marks set_aside.store")
async def rescuing(db):
    owner_id = await running(db, NEARLY_DONE_BY_KEY)
    mark = (
        "UPDATE lanes SET owner_id = $2, mark = $3, claimed_at = now() WHERE execution_id = $1 AND lane = 1"
    )
    await db.execute(mark, NEARLY_DONE_BY_KEY, owner_id, PENDING)
    (lost,) = await db.fetch(rescue.SQL["lost_marks"], [owner_id], ["node"])
    await set_aside.store_or_keep(db, [dict(lost)])


@guard(FEW, "driver.new_error dead_ends.came_for")
async def polling(db):
    assert await db.fetchval(driver.SQL["new_error"], NEARLY_DONE)
    assert not await dead_ends.came_for(db, NEARLY_DONE, 1, 404)


async def resume(db, execution_id):
    await doubts.shorten_resends(db, execution_id, 1)
    await doubts.set_rechecks(db, execution_id, 0, are_due=True)
    assert await lanes.rewind(db, execution_id, by_key=execution_id not in (NEARLY_DONE, BAD_PARALLEL))


@guard(FEW, "doubts.set_rechecks doubts.shorten_resends lanes.free_waiting lanes.rewind_ranges")
async def resuming_with_few_doubts(db):
    await resume(db, NEARLY_DONE)


@guard(FEW, "lanes.free_waiting lanes.rewind_by_key")
async def resuming_with_few_doubts_by_key(db):
    await resume(db, NEARLY_DONE_BY_KEY)


@guard(ALL, "doubts.set_rechecks doubts.shorten_resends lanes.free_waiting lanes.rewind_by_key")
async def resuming_with_many_doubts(db):
    await resume(db, BAD)


@guard(ALL, "lanes.free_waiting lanes.rewind_ranges")
async def resuming_with_doubts_in_many_ranges(db):
    await resume(db, BAD_PARALLEL)


@guard(WHOLE_FILE, "dead_ends.take_back", most_runs=50)
async def taking_back_dead_ends(db):
    """A row of them stops the run, so it is never long."""
    await db.execute("UPDATE outcomes SET call_us = NULL WHERE execution_id = $1 AND seq > 40", BAD)
    await dead_ends.take_back(db, BAD)
    assert await db.fetchval("SELECT failed FROM execution_views WHERE id = $1", BAD) == BAD_KEYS - 20
