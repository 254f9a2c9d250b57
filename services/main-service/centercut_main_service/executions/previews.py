"""Holds a start or resume of executions to what its dry run showed."""

from datetime import date

from asyncpg import Record

from centercut_main_service.runs.forecast import Forecast
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.problems import Conflict
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import starting
from centercut_shared.platform.conditions import Condition, Previewed
from centercut_shared.platform.database import Connection
from centercut_shared.platform.runtime import Runtime


def held_to(condition: Condition, today: date) -> starting.LastCheck:
    async def check(transaction: Connection, execution: Record) -> None:
        if condition.is_set:
            forecast = Forecast(Survey(transaction), today)
            await forecast.add_execution(execution)
            condition.hold_to(await forecast.preview())

    return check


async def check_resume_all(
    runtime: Runtime, rows: list[Record], condition: Condition
) -> dict[int, Condition]:
    """Each is resumed in a transaction of its own, so each gets a condition of its own."""
    if not condition.is_set:
        return {row["id"]: condition for row in rows}
    conditions, jobs, warnings, going = {}, set(), [], []
    for row in rows:
        try:
            own = await _try_to_resume(runtime, row["id"])
        except Conflict as conflict:
            # No preview has an empty tag: should the obstacle go meanwhile, it still stays as it is.
            conditions[row["id"]] = Condition(if_match="")
            warnings.append(conflict.detail)
            continue
        if row["job_id"] in jobs:
            conditions[row["id"]] = Condition(if_match="")
            warnings.append(f"Execution {row['id']} stays stopped: job {row['job_id']} runs one at a time.")
        else:
            conditions[row["id"]] = Condition(if_match=own.etag)
            jobs.add(row["job_id"])
            going.append(row)
    async with runtime.db.transaction() as transaction:
        survey = Survey(transaction, warnings=warnings, facts=[conditions[row["id"]] for row in going])
        forecast = Forecast(survey, runtime.settings.today())
        for row in going:
            await forecast.add_execution(row)
        condition.hold_to(await forecast.preview())
    return conditions


async def _try_to_resume(runtime: Runtime, execution_id: int) -> Preview:
    check = held_to(Condition(dry_run=True), runtime.settings.today())
    try:
        async with runtime.db.transaction() as transaction:
            await starting.resume_as_it_was(transaction, execution_id, "", runtime.settings.time_zone, check)
            raise AssertionError("a dry run went past its last check")
    except Previewed as previewed:
        return previewed.preview
