"""Starts a run for each time of each schedule, or notes that time as missed.

Both are written with the schedule's progress, under the lock on runs. So no replica or restart can repeat a
time, or pass one over.
"""

from contextlib import suppress
from datetime import datetime

from asyncpg import Record

from centercut_main_service.runs import chains, transitions
from centercut_main_service.runs.coordinator import Coordinator
from centercut_main_service.runs.transitions import NewRun
from centercut_shared.contracts.calendar import stored_calendar
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.contracts.schedule import Schedule, Timetable
from centercut_shared.platform.audit import ENGINE, audit
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)

# A time is seen a moment after it has come, which is no reason to miss it.
LEAST_CATCH_UP_S = 2
# After a long outage, the rest follow in further passes, so that other runs get the lock in between.
MOST_MISSED_AT_ONCE = 100


async def start_due_times(coordinator: Coordinator) -> None:
    for (name,) in await coordinator.db.fetch(SQL["due"]):
        with suppress(NotUnderstood):  # A replica of the release that stored it takes it.
            async with coordinator.change() as transaction:
                await transaction.execute(SQL["lock"], name)
                if due := await transaction.fetchrow(SQL["take"], name):
                    schedule, calendar = Schedule.to_act_on(due["spec"]), stored_calendar(due["calendar"])
                    await _catch_up(transaction, due, Timetable(schedule, calendar, coordinator.zone))


async def _catch_up(transaction: Connection, due: Record, timetable: Timetable) -> None:
    """Notes the missed times, and starts the first that is not. It waits while its chain is still running."""
    schedule, done_until = timetable.schedule, due["done_until"]
    times = timetable.times_after(done_until)
    at = next(times, None) if schedule.enabled else None
    is_busy = await chains.running_run_of(transaction, schedule.target) is not None
    for _ in range(MOST_MISSED_AT_ONCE):
        if at is None or at > due["now"]:
            break
        if why := _why_missed(due, schedule, at, is_busy=is_busy):
            await transaction.execute(SQL["miss"], due["name"], at, schedule.target, str(timetable.zone), why)
        elif is_busy:
            break
        else:
            await _start(transaction, due["name"], timetable, at)
        done_until, at = at, next(times, None)
        if not why:
            break
    await transaction.execute(SQL["advance"], due["name"], done_until, at)


def _why_missed(due: Record, schedule: Schedule, at: datetime, *, is_busy: bool) -> str | None:
    if due["is_foreign"]:
        return "Its target does not have its lv2"
    if due["is_held"] or (due["lost_at"] and at <= due["lost_at"]):
        return "The database may have forgotten work, perhaps this very run"
    if (due["now"] - at).total_seconds() < max(schedule.catch_up_s, LEAST_CATCH_UP_S):
        return None
    return "Its chain was still running" if is_busy else "centercut was not running in time"


async def _start(transaction: Connection, name: str, timetable: Timetable, at: datetime) -> None:
    schedule, local = timetable.schedule, at.astimezone(timetable.zone)
    new_run = NewRun(schedule.target, "schedule", f"schedule {name}", schedule.params, local.date())
    run_id = await transitions.begin(transaction, new_run)
    details = {"target": schedule.target, "schedule": name, "time": local.isoformat()}
    await audit(transaction, ENGINE, "schedule", f"runs/{run_id}", after=details)
