"""Guards of one job's results as another's input, and of undoing."""

import io

from centercut_job_mgmt.intake.handover import Handover
from centercut_job_mgmt.parsing.messages import Rules
from centercut_main_service import undoing
from centercut_shared.contracts.handover import RegisterOptions
from centercut_shared.ledger import late_answers
from centercut_shared.ledger.states import State
from tests.plans.guard import ALL, FEW, guard
from tests.plans.stock import FAILED, LONG, MANY, NEARLY_DONE, NEW

# The new round undoes the last records of a long one.
AS_UNDO = f"""
INSERT INTO handovers VALUES ({NEW}, {NEW}, {NEARLY_DONE}, true);
INSERT INTO handed_records
SELECT {NEW}, n, 'J{NEW}', {NEARLY_DONE}, {LONG - MANY} + n, {NEARLY_DONE}, 1
FROM generate_series(1, {{count}}) n
"""


@guard(FEW, "handover.results", most_runs=50)
async def handing_over_a_few(db):
    await db.execute(AS_UNDO.format(count=10))
    source = {"id": NEARLY_DONE, "total": LONG, "captures": [], "amount_field": "n"}
    options = RegisterOptions.model_validate(
        {"from": "J/1", "records": f"{LONG - MANY - 9}-{LONG - MANY + 10}"}
    )
    handover = Handover(f"J{NEW}", options, Rules(), source, is_undo=True)
    assert await handover.write_results(db, 0, io.BytesIO(), io.BytesIO()) == 10


@guard(ALL, "undoing.needless", most_runs=MANY)
async def starting_an_undo(db):
    await db.execute(AS_UNDO.format(count=MANY))
    assert (await undoing.needless_records(db, NEW))[0] == FAILED - (LONG - MANY)


@guard(ALL, "undoing.take_backlog")
async def returning_many_originals(db):
    await db.execute(AS_UNDO.format(count=MANY))
    await db.execute(
        f"INSERT INTO undo_backlog VALUES (DEFAULT, {NEW}, ARRAY(SELECT generate_series(1, {MANY})))"
    )
    ((_, seqs),) = await db.fetch(undoing.SQL["take_backlog"], NEW, 1)
    assert len(seqs) == MANY


@guard(FEW, "late_answers.call")
async def reinstating_an_original(db):
    await late_answers.reinstate(db, NEARLY_DONE, FAILED, State.SUCCEEDED)
