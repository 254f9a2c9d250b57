"""When a job may send: by its calendar, its cut-off, its automatic window and a file's processing date.

`Hours.closure` is the one answer to "may this job send now?". Every start and resume asks it, and so does the
loop that stops and resumes by the clock. Nodes cannot wait for that loop, so a plan carries `closes_at`.
"""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from centercut_shared.contracts.calendar import Calendar, moment_of
from centercut_shared.contracts.execution import Reason, ReasonCode
from centercut_shared.contracts.job import Job, parse_retry_time

# Sending ends this much early, so that the last call also arrives in time.
MARGIN = timedelta(seconds=1)
# How far an opening or a closing is sought.
_MOST_DAYS = 400
_DAY = timedelta(days=1)


class Closure(NamedTuple):
    """Why a job may not send, and until when that reason holds. Another may follow it."""

    reason: Reason
    until: datetime


@dataclass(frozen=True)
class Hours:
    job: Job
    calendar: Calendar
    server_zone: ZoneInfo
    # Only what automatic execution has started keeps to the job's window.
    is_automatic: bool = False
    # The processing date of a file that has yet to be started.
    not_before: date | None = None

    @property
    def zone(self) -> ZoneInfo:
        """Where the job's days begin and end."""
        cutoff = self.job.cutoff
        return (cutoff and cutoff.time_zone) or self.calendar.time_zone or self.server_zone

    def closure(self, now: datetime) -> Closure | None:
        """Why the job may not send at this moment; None if it may."""
        job = self.job
        if self.not_before and now < (begins := self._begin_of(self.not_before)):
            return _out_of_hours(f"the file's processing date, {self.not_before}, has not come", begins)
        today = now.astimezone(self.zone).date()
        tomorrow = moment_of(today + _DAY, "00:00", self.zone)
        if not self.calendar.is_open(today):
            return _out_of_hours(f"its calendar {job.calendar} is closed on {today}", tomorrow)
        if (closes := self._end_of(today)) and now >= closes:
            if job.cutoff:
                return _out_of_hours(f"its cut-off, {job.cutoff.at} ({self.zone}), has passed", tomorrow)
            return _out_of_hours(f"its calendar {job.calendar} is closed on {today + _DAY}", tomorrow)
        window = job.auto_window if self.is_automatic and job.auto_execution == "window" else None
        if window and not window.is_open(now, self.server_zone):
            reason = Reason(ReasonCode.WINDOW_CLOSED, "its window closed")
            return Closure(reason, window.next_start(now, self.server_zone))
        return None

    def opens_at(self, moment: datetime) -> datetime | None:
        """The first moment from this one on at which it may send. None if its rules leave it none."""
        for _ in range(2 * _MOST_DAYS):
            if not (closure := self.closure(moment)):
                return moment
            moment = closure.until
        return None

    def closes_at(self, now: datetime) -> datetime | None:
        """When the calendar or the cut-off next ends the sending of a job that may send now."""
        if not (self.job.calendar or self.job.cutoff):
            return None
        days = (now.astimezone(self.zone).date() + offset * _DAY for offset in range(_MOST_DAYS))
        return next(filter(None, map(self._end_of, days)), None)

    def next_round_at(self, first_ended_at: datetime, now: datetime) -> datetime | None:
        """When the next automatic round is due. None if the last time of `retry_at` has passed."""
        if not self.job.retry_at:
            return now + timedelta(minutes=self.job.reprocess_wait_minutes)
        first_day = first_ended_at.astimezone(self.zone).date()
        for days, at in map(parse_retry_time, self.job.retry_at):
            later_days = self.calendar.open_days(first_day + _DAY)
            day = next(islice(later_days, days - 1, None)) if days else first_day
            if (due := moment_of(day, at, self.zone)) > now:
                return due
        return None

    def _begin_of(self, day: date) -> datetime:
        """A date has come once it has for the job, or for the server, which gives files their date."""
        day = min(max(day, date(1970, 1, 1)), date(9990, 1, 1))
        return min(moment_of(day, "00:00", zone) for zone in (self.zone, self.server_zone))

    def _end_of(self, day: date) -> datetime | None:
        """When sending ends on an open day. None if it goes on into the next."""
        if self.job.cutoff:
            return moment_of(day, self.job.cutoff.at, self.zone) - MARGIN
        if not self.calendar.is_open(day + _DAY):
            return moment_of(day + _DAY, "00:00", self.zone) - MARGIN
        return None


def _out_of_hours(text: str, until: datetime) -> Closure:
    return Closure(Reason(ReasonCode.OUT_OF_HOURS, text), until)


def told(moment: datetime, zone: ZoneInfo) -> str:
    """A moment as a message gives it."""
    return f"{moment.astimezone(zone):%H:%M on %Y-%m-%d} ({zone})"
