"""A calendar, which says on which days a bank is open, and the ways to write a day and a time."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from centercut_shared.contracts.base import STORED, Code, Document
from centercut_shared.contracts.problems import FieldError, NotUnderstood

if TYPE_CHECKING:
    from holidays import HolidayBase

TIME_OF_DAY = r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?"
MAX_LISTED_DAYS = 2000

_ShortWeekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[_ShortWeekday, ...] = get_args(_ShortWeekday)
_IN_FULL = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _short(day: object) -> object:
    name = str(day).lower()
    return name[:3] if name in (*WEEKDAYS, *_IN_FULL) else day


Weekday = Annotated[_ShortWeekday, BeforeValidator(_short)]
TimeOfDay = Annotated[str, StringConstraints(pattern=f"^{TIME_OF_DAY}$")]


def moment_of(day: date, at: str, zone: ZoneInfo) -> datetime:
    """That time of that day. In UTC, since Python compares times of one zone by their wall clock."""
    return datetime.combine(day, time.fromisoformat(at), zone).astimezone(UTC)


@cache
def _holidays_of(place: str) -> "HolidayBase":
    """The holidays of a country, a region or a market. Raises `LookupError` for an unknown one."""
    import holidays  # Here, since it takes a tenth of a second, and most processes never need it.
    from holidays.registry import EntityLoader

    code, _, region = place.partition("-")
    try:
        if code in EntityLoader.get_country_codes():
            return holidays.country_holidays(code, subdiv=region or None)
        if code in EntityLoader.get_financial_codes():
            return holidays.financial_holidays(code, subdiv=region or None)
    except NotImplementedError:
        pass
    raise LookupError(place)


class Calendar(Document):
    description: str = Field(default="", max_length=4000, description="What it is for.")
    holidays: str | None = Field(
        default=None,
        max_length=100,
        description="Whose holidays are closed: a country, region or market of the package `holidays`, "
        "such as KR, GB-ENG or XECB.",
    )
    weekend: list[Weekday] | None = Field(
        default=None,
        max_length=6,
        description="The days that are closed in every week. By default they are those of `holidays`, "
        "or else Saturday and Sunday.",
    )
    closed: list[date] = Field(
        default_factory=list, max_length=MAX_LISTED_DAYS, description="Further days that are closed."
    )
    open: list[date] = Field(
        default_factory=list,
        max_length=MAX_LISTED_DAYS,
        description="Days that are open although they are holidays or fall on a weekend.",
    )
    time_zone: ZoneInfo | None = Field(
        default=None,
        description="Where its days begin and end, unless a job's cut-off or a schedule names a zone. "
        "By default it is the server's.",
    )

    @field_validator("holidays")
    @classmethod
    def _is_known(cls, place: str | None, info: ValidationInfo) -> str | None:
        if place is not None and info.context != STORED:
            try:
                _holidays_of(place)
            except LookupError:
                raise ValueError(
                    "is no known country, region or market, such as KR, GB-ENG or XECB"
                ) from None
        return place

    @model_validator(mode="after")
    def _names_no_day_twice(self) -> Self:
        if both := set(self.open) & set(self.closed):
            raise FieldError("open", f"has {min(both)}, which is in closed too")
        return self

    def is_open(self, day: date) -> bool:
        if day in self.open or day in self.closed:
            return day in self.open
        try:
            holidays = None if self.holidays is None else _holidays_of(self.holidays)
        except LookupError:
            raise NotUnderstood("holidays") from None
        if holidays is not None and self.weekend is None:
            return holidays.is_working_day(day)
        weekend = ("sat", "sun") if self.weekend is None else self.weekend
        return WEEKDAYS[day.weekday()] not in weekend and (holidays is None or day not in holidays)

    def open_days(self, first: date, step: Literal[1, -1] = 1) -> Iterator[date]:
        """The open days from `first` on, or with a step of -1 from `first` back."""
        return filter(self.is_open, (first + timedelta(days=offset) for offset in count(0, step)))


class NamedCalendar(Calendar):
    name: Code | None = Field(
        default=None,
        description="Its name: up to 128 letters, digits, `_`, `.` and `-`. In YAML, this is the key.",
    )


def stored_calendar(spec: object) -> Calendar:
    """A calendar as the database has it. For None, which is no calendar, every day is open."""
    return Calendar.to_act_on({"weekend": []} if spec is None else spec)
