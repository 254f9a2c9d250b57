"""A schedule, and the times at which it starts its target."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationInfo, field_validator, model_validator

from centercut_shared.contracts.access import Department
from centercut_shared.contracts.base import STORED, Code, Document
from centercut_shared.contracts.calendar import Calendar
from centercut_shared.contracts.chain import Params, Target
from centercut_shared.contracts.problems import FieldError

# Longer than any wait for a 29 February. A schedule with no time in it has none.
_HORIZON = timedelta(days=10 * 366)


def _matches(cron: str, start: datetime) -> Iterator[datetime]:
    """The times of a cron expression from `start` on."""
    from cronsim import CronSim  # Here, since the client has these models and needs no times.

    return CronSim(cron, start - timedelta(seconds=1))


class Schedule(Document):
    target: Target = Field(description="What it runs: chain:ID, batch:ID or job:ID.")
    cron: str = Field(
        max_length=200,
        description="Its times, as cron's five fields: minute, hour, day of the month, month and day of "
        "the week. The day L is the last of its month.",
    )
    time_zone: ZoneInfo | None = Field(
        default=None, description="The zone of those times. By default it is the calendar's, or the server's."
    )
    calendar: Code | None = Field(default=None, description="The calendar that says which days are closed.")
    when_closed: Literal["skip", "before", "after"] = Field(
        default="skip",
        description="What becomes of a time on a closed day: it is left out, or moves to the same time of "
        "the open day before or after. Times that then coincide start one run.",
    )
    catch_up_s: float = Field(
        default=3600,
        ge=0,
        le=31 * 86400,
        description="How many seconds late a run may still start. An older time is listed as missed.",
    )
    params: Params = Field(default_factory=dict, description="The parameters that each run gets.")
    enabled: bool = Field(
        default=True, description="A schedule that is not enabled starts and misses nothing."
    )
    lv2: Department = None
    description: str = Field(default="", max_length=4000, description="What it is for.")

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str, info: ValidationInfo) -> str:
        if info.context == STORED:
            return cron
        from cronsim import CronSimError

        if len(cron.split()) != 5:
            raise ValueError("must have five fields, as in 30 2 * * mon-fri")
        try:
            _matches(cron, datetime(2000, 1, 1))
        except CronSimError as error:
            raise ValueError(f"is no cron expression: {str(error).lower()}") from None
        return cron

    @model_validator(mode="after")
    def _moves_only_by_a_calendar(self) -> Self:
        if self.when_closed != "skip" and self.calendar is None:
            raise FieldError("calendar", f"is required when when_closed is {self.when_closed}")
        return self


class NamedSchedule(Schedule):
    name: Code | None = Field(
        default=None,
        description="Its name: up to 128 letters, digits, `_`, `.` and `-`. In YAML, this is the key.",
    )
    next_times: list[datetime] = Field(
        default_factory=list, description="Its next few times; none while it is disabled. A PUT ignores this."
    )


@dataclass(frozen=True)
class Timetable:
    """A schedule's times under its calendar.

    As with cron, a fixed time that daylight saving time skips is made up for at once, and one that it
    repeats counts once.
    """

    schedule: Schedule
    calendar: Calendar
    default_zone: ZoneInfo

    @property
    def zone(self) -> ZoneInfo:
        return self.schedule.time_zone or self.calendar.time_zone or self.default_zone

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """In rising order, and in UTC."""
        minute, hour, *_ = self.schedule.cron.split()
        for day in self._days_from(moment.astimezone(self.zone).date()):
            for local in _matches(f"{minute} {hour} * * *", datetime.combine(day, time(), self.zone)):
                if local.date() > day:
                    break
                if local.astimezone(UTC) > moment:
                    moment = local.astimezone(UTC)
                    yield moment

    def _days_from(self, first: date) -> Iterator[date]:
        """The open days on which it runs, each once."""
        _, _, *day_fields = self.schedule.cron.split()
        # A closed day before the first may have its times moved onto it.
        start = next(self.calendar.open_days(first - timedelta(days=1), -1))
        named = (
            one.date() for one in _matches(f"0 0 {' '.join(day_fields)}", datetime.combine(start, time()))
        )
        for day in takewhile(lambda day: day < start + _HORIZON, named):
            if (moved := self._moved(day)) and moved >= first:
                yield moved
                first = moved + timedelta(days=1)

    def _moved(self, day: date) -> date | None:
        if self.schedule.when_closed == "skip":
            return day if self.calendar.is_open(day) else None
        return next(self.calendar.open_days(day, 1 if self.schedule.when_closed == "after" else -1))
