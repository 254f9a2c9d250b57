"""Which days are open, when a job may send, and when a schedule starts: against dates from the almanac."""

from datetime import UTC, date, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from centercut_shared.contracts.calendar import Calendar
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.schedule import Schedule, Timetable
from centercut_shared.lifecycle.hours import MARGIN, Hours

LONDON, SERVER = ZoneInfo("Europe/London"), ZoneInfo("Asia/Seoul")
UK = Calendar(holidays="GB-ENG", closed=["2027-12-24"], time_zone="Europe/London")


def london(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=LONDON).astimezone(UTC)


def hours(**job):
    return Hours(Job(name="a", online_service="a", calendar="uk", **job), UK, SERVER, is_automatic=True)


@pytest.mark.parametrize(
    ("calendar", "day", "is_open"),
    [
        ({"holidays": "GB-ENG"}, "2027-12-28", False),
        ({"holidays": "GB-ENG", "open": ["2027-12-28"]}, "2027-12-28", True),
        ({"holidays": "GB-ENG", "weekend": ["sunday"]}, "2027-01-09", True),
        ({"holidays": "GB-ENG", "weekend": ["sunday"]}, "2027-01-01", False),
        ({"holidays": "XECB"}, "2027-03-26", False),
        ({"holidays": "SA"}, "2027-01-08", False),
        ({"holidays": "SA"}, "2027-01-10", True),
        ({}, "2027-01-09", False),
        ({}, "2027-01-01", True),
    ],
)
def test_open_days(calendar, day, is_open):
    assert Calendar(**calendar).is_open(date.fromisoformat(day)) is is_open


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        (Calendar, {"holidays": "GB-XYZ"}),
        (Calendar, {"holidays": "BANK"}),
        (Calendar, {"closed": ["2027-01-04"], "open": ["2027-01-04"]}),
        (Schedule, {"target": "job:A", "cron": "61 * * * *"}),
        (Schedule, {"target": "job:A", "cron": "@daily"}),
        (Schedule, {"target": "job:A", "cron": "0 2 * * *", "when_closed": "after"}),
        (Job, {"name": "a", "online_service": "a", "retry_at": ["+1 09:00", "14:00"]}),
        (Job, {"name": "a", "online_service": "a", "retry_at": ["tomorrow"]}),
        (Job, {"name": "a", "online_service": "a", "retry_at": ["14:00"], "error_handling": "manual"}),
    ],
)
def test_what_could_never_work_is_refused(model, fields):
    with pytest.raises(ValidationError):
        model(**fields)


def test_a_cut_off_closes_a_job_until_the_next_open_day():
    debit = hours(cutoff={"at": "15:30"})

    assert debit.closure(london("12-23 15:29")) is None
    assert debit.closes_at(london("12-23 09:00")) == london("12-23 15:30") - MARGIN
    assert debit.opens_at(london("12-23 15:30")) == london("12-29 00:00")
    assert hours().closes_at(london("03-22 09:00")) == london("03-26 00:00") - MARGIN


def test_a_window_and_a_calendar_must_both_be_open():
    night = {
        "auto_execution": "window",
        "auto_window": {"start": "22:00", "end": "23:00", "time_zone": LONDON},
    }

    assert hours(**night).opens_at(london("03-25 23:30")) == london("03-30 22:00")
    assert hours(**night, cutoff={"at": "15:30"}).opens_at(london("03-25 23:30")) is None


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("03-25 10:00", "03-25 14:00"),
        ("03-25 14:01", "03-30 09:00"),
        ("03-30 09:05", "03-31 09:00"),
        ("03-31 09:05", None),
    ],
)
def test_retries_count_open_days_from_the_first_round(now, due):
    debit = hours(retry_at=["14:00", "+1 09:00", "+2 09:00"])

    assert (debit.job.error_handling, debit.job.total_rounds) == ("automatic", 4)
    assert debit.next_round_at(london("03-25 10:00"), london(now)) == (due and london(due))


@pytest.mark.parametrize(
    ("cron", "when_closed", "after", "times"),
    [
        ("0 2 * * *", "skip", "03-25 02:00", ["03-30 02:00", "03-31 02:00"]),
        ("0 2 * * *", "after", "03-27 12:00", ["03-30 02:00", "03-31 02:00"]),
        ("0 2 L * *", "before", "01-01 00:00", ["01-29 02:00", "02-26 02:00", "03-31 02:00"]),
        ("0 2 L * *", "before", "01-29 02:00", ["02-26 02:00"]),
        ("0 2 1 * *", "after", "05-03 12:00", ["05-04 02:00", "06-01 02:00"]),
        ("0 2 * * sat", "skip", "01-01 00:00", []),
    ],
)
def test_a_time_on_a_closed_day_is_left_out_or_moved(cron, when_closed, after, times):
    schedule = Schedule(target="job:A", cron=cron, calendar="uk", when_closed=when_closed)
    found = Timetable(schedule, UK, SERVER).times_after(london(after))

    assert list(islice(found, len(times) or 1)) == [london(one) for one in times]
