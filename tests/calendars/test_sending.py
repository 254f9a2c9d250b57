"""A job's hours bind every way of starting it."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.engine.test_automatic_execution import let_the_clock_act, reaches
from tests.engine.test_batches import BATCH, Books
from tests.harness.receiver import numbered, reply
from tests.harness.waiting import until
from tests.replies.provider import Provider, awaiting

# Where it is about noon, so that no test meets a midnight.
ZONE = ZoneInfo(f"Etc/GMT{datetime.now(UTC).hour - 12:+d}")


@pytest.fixture
def set_today(system, request):
    """Opens or closes today in a calendar of this test's own, and gives its name."""

    def put(*, is_open):
        closed = [] if is_open else [str(datetime.now(ZONE).date())]
        system.put(
            f"/calendars/{request.node.name}", {"weekend": [], "closed": closed, "time_zone": ZONE.key}
        )
        return request.node.name

    return put


def test_on_a_closed_day_every_route_is_refused_or_waits(system, receiver, set_today):
    calendar = set_today(is_open=False)
    by_hand, in_chain = (system.define(receiver.url, calendar=calendar) for _ in range(2))
    automatic = system.define(receiver.url, calendar=calendar, auto_execution="all_day")
    ids = [system.register(job, [{"n": n}]) for n, job in enumerate((by_hand, in_chain, automatic), 1)]
    system.put(f"/chains/{in_chain}", {"steps": [f"job:{in_chain}"]})
    run = system.post("/runs", {"target": f"chain:{in_chain}"})

    for path, body in (("/executions", {"job_id": by_hand}), ("/runs", {"target": f"job:{by_hand}"})):
        assert system.post(path, body, expect=409)["code"] == "out_of_hours"
    assert [remedy["action"] for remedy in system.execution(ids[0])["remedies"]] == ["cancel"]
    assert system.call("DELETE", f"/calendars/{calendar}", expect=409)["code"] == "in_use"
    until(lambda: "is closed on" in str(system.get(f"/runs/{run['id']}")["steps"]))
    let_the_clock_act(system, receiver)
    assert receiver.numbers() == [0]

    assert system.wait(system.start(by_hand, out_of_hours=True))["status"] == "processing_completed"
    (entry,) = system.get("/audit", target=f"executions/{ids[0]}", action="start")["items"]
    assert entry["after"]["out_of_hours"] is True
    set_today(is_open=True)
    assert system.get(f"/runs/{run['id']}", wait=60)["status"] == "succeeded"
    reaches(system, ids[2], "processing_completed")
    receiver.assert_each_once(range(4))


def test_closing_today_stops_a_run_which_then_goes_on_by_itself(system, receiver, set_today):
    receiver.delay = 0.02
    job = system.define(receiver.url, threads=1, calendar=set_today(is_open=True))
    system.register(job, numbered(2000))
    execution_id = system.start(job)
    until(lambda: receiver.applied)

    set_today(is_open=False)
    stopped = reaches(system, execution_id, "stopped")
    assert (stopped["reason_code"], stopped["counts"]["in_doubt"]) == ("out_of_hours", 0)
    assert system.post(f"/executions/{execution_id}/resume", expect=409)["code"] == "out_of_hours"
    assert not system.get("/attention", job_id=job)["items"]

    receiver.delay = 0
    set_today(is_open=True)
    reaches(system, execution_id, "processing_completed")
    receiver.assert_each_once(range(1, 2001))


def test_a_file_is_not_started_before_its_date(system, receiver):
    job = system.define(receiver.url)
    system.register(job, numbered(1), processing_date=str(datetime.now(ZONE).date() + timedelta(days=28)))

    assert "has not come" in system.post("/executions", {"job_id": job}, expect=409)["detail"]
    run = system.post("/runs", {"target": f"job:{job}", "out_of_hours": True})
    assert system.get(f"/runs/{run['id']}", wait=60)["status"] == "succeeded"


def test_a_schedule_shows_its_next_times_and_keeps_its_target(system, receiver):
    job = system.define(receiver.url)
    path, schedule = (
        f"/schedules/{job}",
        {"target": f"job:{job}", "cron": "0 2 29 2 *", "time_zone": "Asia/Seoul"},
    )

    assert system.put(path, schedule)["next_times"][0].endswith("-02-29T02:00:00+09:00")
    assert system.redefine(path, enabled=False)["next_times"] == []
    assert f"schedule {job}" in system.call("DELETE", f"/jobs/{job}", expect=409)["detail"]
    for fault in ({"calendar": "none"}, {"target": "chain:none"}, {"lv2": "other"}):
        system.put(path, schedule | fault, expect=422)


def test_a_retry_is_made_and_started_at_its_time(system, receiver, set_today):
    refusals = {1: reply(422)}
    receiver.behave = lambda call: refusals.pop(call.n, None) or (reply(422) if call.n == 2 else None)
    now = datetime.now(ZONE)
    times = [f"{now + timedelta(seconds=4):%H:%M:%S}", "+2 09:00"]
    job = system.define(receiver.url, calendar=set_today(is_open=True), retry_at=times)
    system.run(job, numbered(2))

    def last_due():
        due = system.get("/executions", job_id=job)["items"][-1]["next_round_at"]
        return due and datetime.fromisoformat(due)

    until(lambda: last_due() == datetime.combine(now.date() + timedelta(days=2), time(9), ZONE))
    assert not system.get("/attention", job_id=job)["items"]


def test_a_cut_off_amid_the_halving_of_batches_leaves_no_doubt(system, receiver):
    books, receiver.delay = Books(receiver), 0.1
    books.whole = lambda call: reply(422) if any(item["n"] % 10 == 3 for item in call.record["all"]) else None
    job = system.define(books.url, {"batch": BATCH | {"all_or_nothing": True}}, threads=1)
    system.register(job, numbered(300))
    cutoff = {"at": f"{datetime.now(ZONE) + timedelta(seconds=5):%H:%M:%S}", "time_zone": ZONE.key}
    system.redefine(f"/jobs/{job}", cutoff=cutoff)

    stopped = system.wait(system.start(job))
    assert (stopped["reason_code"], stopped["counts"]["in_doubt"]) == ("out_of_hours", 0)
    receiver.delay = 0
    system.redefine(f"/jobs/{job}", cutoff=None)
    reaches(system, stopped["id"], "processing_error")
    assert sorted(books.booked) == [n for n in range(1, 301) if n % 10 != 3]


def test_on_a_closed_day_results_are_asked_for_and_an_undo_keeps_its_hours(system, receiver, set_today):
    provider, calendar = Provider(receiver), set_today(is_open=True)
    provider.end_of = lambda *_: "pending"
    job = system.define(receiver.url, provider.service(), calendar=calendar)
    undo = system.define(f"{receiver.url}/undo", undoes=job, calendar=calendar)
    system.register(job, numbered(2))
    execution_id = awaiting(system, system.start(job))

    set_today(is_open=False)
    provider.end_of = lambda *_: "paid"
    reaches(system, execution_id, "processing_completed")
    system.post(f"/jobs/{undo}/acceptances?from={job}/1")
    assert system.post("/executions", {"job_id": undo}, expect=409)["code"] == "out_of_hours"
