"""/calendars and /schedules. main-service keeps to them."""

from itertools import islice

from fastapi import APIRouter, Response

from centercut_job_mgmt.definitions.exact_route import ExactRoute
from centercut_job_mgmt.definitions.kinds import CALENDARS, SCHEDULES, DefinitionRow, Reference
from centercut_job_mgmt.definitions.store import Store
from centercut_shared.contracts.base import Code, Page
from centercut_shared.contracts.calendar import NamedCalendar, stored_calendar
from centercut_shared.contracts.problems import Invalid
from centercut_shared.contracts.schedule import NamedSchedule, Timetable
from centercut_shared.platform.access import Admin, Viewer
from centercut_shared.platform.parameters import Paging
from centercut_shared.platform.runtime import CurrentRuntime, Runtime

calendars = APIRouter(prefix="/calendars", tags=["calendars"], route_class=ExactRoute)
schedules = APIRouter(prefix="/schedules", tags=["schedules"], route_class=ExactRoute)
ROUTERS = (calendars, schedules)

TIMES_SHOWN = 5
_NOW_AND_CALENDAR = "SELECT now(), (SELECT spec FROM calendars WHERE name = $1)"


def _calendar(row: DefinitionRow) -> NamedCalendar:
    return NamedCalendar.from_stored(CALENDARS.show(row))


@calendars.get("")
async def list_calendars(_: Viewer, store: Store, page: Paging) -> Page[NamedCalendar]:
    return Page[NamedCalendar].of(
        await store.page(CALENDARS, page), page, _calendar, lambda row: row.position
    )


@calendars.get("/{name}")
async def get_calendar(_: Viewer, store: Store, name: Code) -> NamedCalendar:
    return _calendar(await store.get(CALENDARS, name))


@calendars.put("/{name}")
async def put_calendar(
    caller: Admin, store: Store, name: Code, calendar: NamedCalendar, response: Response
) -> NamedCalendar:
    """A change binds running executions too: to close today stops them."""
    spec = CALENDARS.spec(name, calendar.model_dump(mode="json"))
    response.status_code = await store.put(CALENDARS, name, spec, caller.name)
    return calendar.model_copy(update={"name": name})


@calendars.delete("/{name}", status_code=204)
async def delete_calendar(caller: Admin, store: Store, name: Code) -> None:
    await store.delete(CALENDARS, name, caller.name)


async def _with_next_times(runtime: Runtime, schedule: NamedSchedule) -> NamedSchedule:
    ((now, calendar),) = await runtime.db.fetch(_NOW_AND_CALENDAR, schedule.calendar)
    timetable = Timetable(schedule, stored_calendar(calendar), runtime.settings.time_zone)
    times = islice(timetable.times_after(now), TIMES_SHOWN if schedule.enabled else 0)
    return schedule.model_copy(update={"next_times": [one.astimezone(timetable.zone) for one in times]})


async def _schedule(runtime: Runtime, row: DefinitionRow) -> NamedSchedule:
    return await _with_next_times(runtime, NamedSchedule.from_stored(SCHEDULES.show(row)))


@schedules.get("")
async def list_schedules(
    _: Viewer, store: Store, runtime: CurrentRuntime, page: Paging
) -> Page[NamedSchedule]:
    rows = await store.page(SCHEDULES, page)
    shown = {row.position: await _schedule(runtime, row) for row in rows}
    return Page[NamedSchedule].of(rows, page, lambda row: shown[row.position], lambda row: row.position)


@schedules.get("/{name}")
async def get_schedule(_: Viewer, store: Store, runtime: CurrentRuntime, name: Code) -> NamedSchedule:
    return await _schedule(runtime, await store.get(SCHEDULES, name))


@schedules.put("/{name}")
async def put_schedule(
    caller: Admin,
    store: Store,
    runtime: CurrentRuntime,
    name: Code,
    schedule: NamedSchedule,
    response: Response,
) -> NamedSchedule:
    """Only the times after it was made, changed or enabled count."""
    shown = await _with_next_times(runtime, schedule)
    if shown.enabled and not shown.next_times:
        raise Invalid.field("cron", "names no day that is open, so nothing would ever be started")
    spec = SCHEDULES.spec(name, schedule.model_dump(mode="json", exclude={"next_times"}))
    references = [
        Reference.to_target("target", schedule.target),
        Reference("calendar", CALENDARS, schedule.calendar),
    ]
    response.status_code = await store.put(SCHEDULES, name, spec, caller.name, references=references)
    return shown.model_copy(update={"name": name})


@schedules.delete("/{name}", status_code=204)
async def delete_schedule(caller: Admin, store: Store, name: Code) -> None:
    await store.delete(SCHEDULES, name, caller.name)
