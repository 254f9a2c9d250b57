"""Guards of one job's results as another's input, and of undoing."""

import io

from centercut_job_mgmt.intake.handover import Handover
from centercut_job_mgmt.parsing.messages import Rules
from centercut_main_service import undoing
from centercut_shared.contracts.handover import RegisterOptions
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
