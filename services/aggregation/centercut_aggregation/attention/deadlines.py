"""Files that have not come by their job's deadline, and work that is not done by then."""

from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import datetime, timedelta

from asyncpg import Record

from centercut_aggregation.attention.concern import GRACE, Concern, Scene, of_round
from centercut_aggregation.attention.rules import DISABLED, has_ended
from centercut_aggregation.results import due_at, due_times, read_result
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.calendar import stored_calendar
from centercut_shared.contracts.deadline import DueTimes
from centercut_shared.contracts.execution import Status
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)

# A forecast that has said "late" must find this much slack to be taken back, or it would flap.
SLACK = 1.2


async def find_missing_files(scene: Scene) -> AsyncIterator[Concern]:
    """Checks each deadline once for its file. The item stays until one comes, or the deadline changes."""
    transaction, zone = scene.transaction, scene.settings.time_zone
    met = [_occurrence(row, due) for row in scene.rounds if (due := _due(row, scene))]
    await transaction.execute(SQL["end_missing"], met)
    for job in await transaction.fetch(SQL["take_passed"], scene.now):
        times = due_times(job, zone)
        moment = times.first_from(job["next_at"])
        if moment and moment <= scene.now:
            since = times.last_before(moment) or job["next_at"]
            files = await transaction.fetch(SQL["files_around"], job["job_id"], since)
            if not any(due_at(file, zone) == moment for file in files):
                yield Concern(
                    kind=Kind.NO_FILE,
                    occurrence=_occurrence(job, moment),
                    since=moment,
                    subject=job["job_id"],
                    advice=f"No file came by {_told(moment, times)}."
                    + ("" if job["is_enabled"] else DISABLED),
                    page=f"jobs/{job['job_id']}",
                    job_id=job["job_id"],
                    polled=False,
                )
        else:
            moment = scene.now
        # Past what was checked, but not past a closed day's time: the calendar may yet open that day.
        every_day = replace(times, calendar=stored_calendar(None))
        following = every_day.first_from(moment + timedelta(microseconds=1))
        await transaction.execute(SQL["set_next"], job["job_id"], following)


async def find_late(scene: Scene) -> AsyncIterator[Concern]:
    for row in scene.rounds:
        if has_ended(row) or not (due := _due(row, scene)):
            continue
        occurrence = f"{row['acceptance_id']}/{due.timestamp():.0f}"
        if due <= scene.now:
            verdict = "It was not finished by"
        elif await _will_miss(row, due, scene, was_late=f"{Kind.LATE}/{occurrence}" in scene.items):
            verdict = "At its present rate it will not be finished by"
        else:
            continue
        advice = f"{verdict} {_told(due, due_times(row, scene.settings.time_zone))}"
        part = "unmended" if row["has_round_due"] else "pending"
        advice += "; {records} still to send." if row[part] else "."
        yield of_round(row, Kind.LATE, advice, part, occurrence=occurrence, since=min(due, scene.now))


async def _will_miss(row: Record, due: datetime, scene: Scene, *, was_late: bool) -> bool:
    # A run begins with few calls in flight, so its first seconds say little.
    if row["status"] != Status.RUNNING or scene.now - row["resumed_at"] < GRACE:
        return was_late
    eta_s = (await read_result(scene.transaction, row["execution_id"], scene.settings.time_zone)).eta_s
    if eta_s is None:
        return was_late
    return eta_s * (SLACK if was_late else 1) > (due - scene.now).total_seconds()


def _due(row: Record, scene: Scene) -> datetime | None:
    return None if row["is_cancelled"] else due_at(row, scene.settings.time_zone)


def _occurrence(row: Record, moment: datetime) -> str:
    return f"{row['job_id']}/{moment.timestamp():.0f}"


def _told(moment: datetime, times: DueTimes) -> str:
    return f"{times.deadline.at} on {moment.astimezone(times.zone).date()} ({times.zone})"
