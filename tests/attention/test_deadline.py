from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from centercut_shared.contracts.calendar import Calendar
from centercut_shared.contracts.deadline import Deadline, DueTimes

BERLIN = ZoneInfo("Europe/Berlin")
WEEKDAYS = ["Mon", "tuesday", "wed", "thu", "FRI"]
EVERY_DAY = Calendar(weekend=[])


@pytest.mark.parametrize(
    ("dated", "came", "due"),
    [
        pytest.param("03-03", "03-03 02:00", "03-03 06:00", id="in the night"),
        pytest.param("03-03", "03-03 22:00", "03-04 06:00", id="the evening before"),
        pytest.param("03-03", "03-03 07:00", "03-03 06:00", id="an hour late"),
        pytest.param("03-02", "03-03 02:00", "03-03 06:00", id="dated yesterday"),
        pytest.param("03-05", "03-03 07:00", "03-05 06:00", id="dated ahead"),
        pytest.param("03-07", "03-06 22:00", "03-09 06:00", id="dated for a Saturday"),
        pytest.param("03-30", "03-27 12:00", "03-30 06:00", id="over a change of clocks"),
    ],
)
def test_which_deadline_a_file_is_meant_for(dated, came, due):
    came, due = (datetime.fromisoformat(f"2026-{text}").replace(tzinfo=BERLIN) for text in (came, due))
    deadline = Deadline(at="06:00", days=WEEKDAYS)
    assert DueTimes(deadline, EVERY_DAY, BERLIN).for_file(date.fromisoformat(f"2026-{dated}"), came) == due


def test_a_time_that_the_clocks_skip_still_comes_once():
    deadline = Deadline(at="02:30", time_zone="Europe/Berlin")
    moment = DueTimes(deadline, EVERY_DAY, ZoneInfo("Asia/Seoul")).first_from(
        datetime(2026, 3, 28, 12, tzinfo=UTC)
    )
    assert moment == datetime(2026, 3, 29, 1, 30, tzinfo=UTC)


@pytest.mark.parametrize("day", [date.min, date.max])
def test_any_processing_date_has_a_deadline(day):
    came = datetime(2026, 3, 3, 2, tzinfo=UTC)
    assert DueTimes(Deadline(at="06:00"), EVERY_DAY, BERLIN).for_file(day, came) > came


def test_no_deadline_falls_on_a_closed_day():
    times = DueTimes(Deadline(at="06:00"), Calendar(holidays="XECB"), BERLIN)
    before_easter = datetime(2026, 4, 2, 12, tzinfo=BERLIN)
    assert times.first_from(before_easter) == datetime(2026, 4, 7, 6, tzinfo=BERLIN)
    assert DueTimes(Deadline(at="06:00", days=["sun"]), Calendar(), BERLIN).first_from(before_easter) is None
