"""Files that have not come by their job's deadline, and work that is not done by then."""

from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import datetime, timedelta

from asyncpg import Record

from centercut_aggregation.attention.concern import GRACE, Concern, Outlook, Scene, of_round
from centercut_aggregation.attention.prospects import DISABLED
from centercut_aggregation.results import due_at, due_times, read_result
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.calendar import stored_calendar
from centercut_shared.contracts.deadline import DueTimes
from centercut_shared.contracts.execution import Status
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)

# A forecast that has said "late" must find this much slack to be taken back, or it would flap.
SLACK = 1.2
# An overrun is listed only if it is seen this soon, and not when something touches an old acceptance.
_NEWS_FOR = timedelta(hours=1)


async def find_missing_files(scene: Scene) -> AsyncIterator[Concern]:
    """Checks each deadline once for its file. The item stays until one comes, or the deadline changes."""
    transaction, zone = scene.transaction, scene.settings.time_zone
    met = [
        _occurrence(row, due)
        for row in scene.rounds
        if not row["is_correction"] and (due := _due(row, scene))
    ]
    await transaction.execute(SQL["end_missing"], met)
    for job in await transaction.fetch(SQL["take_passed"], scene.now):
        times = due_times(job, zone)
        moment = times.first_from(job["next_at"])
        if moment and moment <= scene.now:
            since = times.last_before(moment) or job["next_at"]
            files = await transaction.fetch(SQL["files_around"], job["job_id"], since)
            if not _has_come([file for file in files if due_at(file, zone) == moment]):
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


def _has_come(files: list[Record]) -> bool:
    """A correction stands for the day's file only if it replaces one that was meant for the same deadline."""
    return not all(file["is_cancelled"] for file in files) and not all(
        file["is_correction"] for file in files
    )


async def find_late(scene: Scene) -> AsyncIterator[Concern]:
    """A forecast and the fact are two items, so that to acknowledge the first does not hide the second."""
    for row in scene.rounds:
        if not (due := _due(row, scene)):
            continue
        passed = f"{row['acceptance_id']}/{due.timestamp():.0f}"
        forecast, told = f"{passed}/forecast", _told(due, due_times(row, scene.settings.time_zone))
        part = "unmended" if row["has_round_due"] else "pending"
        ending = "; {records} still to send." if row[part] else "."
        if scene.prospects[row["acceptance_id"]].outlook == Outlook.OVER:
            if _has_overrun(row, due, scene, is_listed=f"{Kind.LATE}/{passed}" in scene.items):
                advice = f"It began in time, but was finished only after {told}."
                yield of_round(
                    row, Kind.LATE, advice, "succeeded", occurrence=passed, since=due, polled=False
                )
        elif due <= scene.now:
            advice = f"It was not finished by {told}{ending}"
            yield of_round(row, Kind.LATE, advice, part, occurrence=passed, since=due)
        elif await _will_miss(row, due, scene, was_late=f"{Kind.LATE}/{forecast}" in scene.items):
            advice = f"At its present rate it will not be finished by {told}{ending}"
            yield of_round(row, Kind.LATE, advice, part, occurrence=forecast, since=scene.now)


def _has_overrun(row: Record, due: datetime, scene: Scene, *, is_listed: bool) -> bool:
    """Whether it was under way at its deadline. That stays listed, since it may have happened unseen."""
    is_news = row["ended_at"] and scene.now - row["ended_at"] < _NEWS_FOR
    return bool(
        (is_listed or is_news)
        and row["first_started_at"]
        and row["first_started_at"] <= due < row["ended_at"]
    )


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
