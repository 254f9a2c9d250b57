"""When a job's work is due, and which file is meant for which of those moments."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from centercut_shared.contracts.base import Document
from centercut_shared.contracts.calendar import WEEKDAYS, Calendar, TimeOfDay, Weekday, moment_of

# A deadline whose days are all closed never falls due. It is sought through this many open days.
_MOST_DAYS_SOUGHT = 400


class Deadline(Document):
    """When a job's file must have come and been finished. Otherwise it needs a person."""

    at: TimeOfDay = Field(description="The time of day, as HH:MM.")
    time_zone: ZoneInfo | None = Field(
        default=None,
        description="Such as Europe/London. By default, it is the calendar's or the installation's.",
    )
    days: list[Weekday] = Field(
        default=list(WEEKDAYS),
        min_length=1,
        max_length=7,
        description="The days of the week on which it holds, such as mon. By default, it holds on all.",
    )


@dataclass(frozen=True)
class DueTimes:
    """The moments at which a job's deadline falls: on those of its days that its calendar has open."""

    deadline: Deadline
    calendar: Calendar
    default_zone: ZoneInfo

    @property
    def zone(self) -> ZoneInfo:
        return self.deadline.time_zone or self.calendar.time_zone or self.default_zone

    def first_from(self, moment: datetime) -> datetime | None:
        return next((one for one in self._from(moment, 1) if one >= moment), None)

    def last_before(self, moment: datetime) -> datetime | None:
        return next((one for one in self._from(moment, -1) if one < moment), None)

    def for_file(self, processing_date: date, registered_at: datetime) -> datetime | None:
        """The one nearest to the file's arrival, but none before its processing date.

        So an evening's file is due the next morning, and one an hour late is not taken for tomorrow's.
        """
        around = filter(None, (self.last_before(registered_at), self.first_from(registered_at)))
        nearest = min(around, key=lambda one: abs(one - registered_at), default=None)
        # Dates end in 9999, and so may a processing date.
        day = min(max(processing_date, date(1970, 1, 1)), date(9990, 1, 1))
        earliest = self.first_from(moment_of(day, "00:00", self.default_zone))
        return nearest and earliest and max(nearest, earliest)

    def _from(self, moment: datetime, step: Literal[1, -1]) -> Iterator[datetime]:
        first = moment.astimezone(self.zone).date() - timedelta(days=step)
        for day in islice(self.calendar.open_days(first, step), _MOST_DAYS_SOUGHT):
            if WEEKDAYS[day.weekday()] in self.deadline.days:
                yield moment_of(day, self.deadline.at, self.zone)
