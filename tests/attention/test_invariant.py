"""What would otherwise wait unseen: behind an acknowledged item, past a forecast, or for want of a file."""

import json
from datetime import UTC, datetime, timedelta

from tests.attention.office import deadline_in, kinds, listed, payments
from tests.attention.test_kinds import days_ago, failing, hour_ago
from tests.harness.waiting import until


def acknowledge_all(system, job):
    for item in listed(system, job_id=job):
        system.post(f"/attention/{item['id']}/acknowledge")


def test_a_file_behind_an_acknowledged_one_is_listed_with_what_blocks_it(system, receiver):
    job = system.define(receiver.url, division="sequential", sequence_key="account")
    first = system.run(job, payments(3), stop_after=1)["id"]
    acknowledge_all(system, job)
    system.redefine(f"/jobs/{job}", auto_execution="all_day")
    second = system.register(job, payments(2, first=10))

    (item,) = listed(system, job_id=job)
    assert (item["kind"], item["execution_id"]) == ("not_started", second)
    assert "earlier acceptance 1 is unfinished" in item["advice"]
    system.resume(first)
    until(lambda: system.execution(second)["status"] == "processing_completed")
    assert kinds(system, job) == []


def test_a_deadline_that_passes_is_news_after_its_forecast_and_outlasts_the_run(system, receiver):
    job = system.define(receiver.url, max_rate=2, deadline=deadline_in(100))
    execution = system.register(job, payments(600), processing_date=days_ago(1))
    system.start(job)
    system.sql("UPDATE executions SET resumed_at = resumed_at - interval '5 s' WHERE id = $1", execution)
    until(lambda: kinds(system, job) == ["late"])
    acknowledge_all(system, job)
    # As if the time had passed: all that the forecast's item goes by moves two minutes into the past.
    system.sql(
        """WITH run AS (UPDATE executions SET started_at = started_at - interval '2 min' WHERE job_id = $1),
                due AS (UPDATE deadlines SET set_at = now() - interval '1 h', spec = $2::text::json
                        WHERE job_id = $1)
           UPDATE attention_items
           SET key = replace(key, split_part(key, '/', 3), (split_part(key, '/', 3)::bigint - 120)::text)
           WHERE job_id = $1""",
        *(job, json.dumps(two_minutes_earlier(system.get(f"/jobs/{job}")["deadline"]))),
    )

    (item,) = until(lambda: listed(system, job_id=job))
    assert "was not finished by" in item["advice"]
    system.call("PATCH", f"/executions/{execution}", {"max_rate": None})
    system.wait(execution)
    assert [(one["id"], "only after" in one["advice"]) for one in listed(system, job_id=job)] == [
        (item["id"], True)
    ]
    acknowledge_all(system, job)
    assert kinds(system, job) == []


def two_minutes_earlier(deadline):
    return deadline | {
        "at": f"{datetime.strptime(deadline['at'], '%H:%M:%S') - timedelta(minutes=2):%H:%M:%S}"
    }


def test_a_correction_of_yesterdays_file_is_not_todays_file(system, receiver):
    receiver.behave = failing(2)
    job = system.define(receiver.url, id_field="n", deadline=deadline_in(-60))
    system.register(job, payments(3), processing_date=days_ago(2))
    system.wait(system.start(job))
    system.sql("UPDATE acceptances SET registered_at = now() - interval '1 day' WHERE job_id = $1", job)
    system.sql("UPDATE deadlines SET set_at = now() - interval '3 days' WHERE job_id = $1", job)
    system.register(job, payments(1, first=2), processing_date=days_ago(1), allow_duplicate=True)
    system.sql("UPDATE deadlines SET next_at = $2 WHERE job_id = $1", job, hour_ago(system))

    assert "no_file" in kinds(system, job)
    system.register(job, payments(3, first=10), processing_date=days_ago(1))
    assert "no_file" not in kinds(system, job)


def test_a_missed_time_is_listed_until_its_day_is_run_by_hand(system, receiver):
    job, now = system.define(receiver.url), datetime.now(UTC) - timedelta(hours=2)
    system.put(
        f"/schedules/{job}", {"target": f"job:{job}", "cron": f"0 {now.hour} * * *", "time_zone": "UTC"}
    )
    outage = "done_until = now() - interval '4 h', look_at = now()"
    system.sql(f"UPDATE schedule_progress SET {outage} WHERE schedule = $1", job)

    (item,) = until(lambda: listed(system, job_id=job))
    assert (item["kind"], f"{now:%H}:00 on {now:%Y-%m-%d}" in item["advice"]) == ("schedule_missed", True)
    system.post("/runs", {"target": f"job:{job}", "processing_date": str(now.date())})
    assert "schedule_missed" not in kinds(system, job)
    system.call("DELETE", f"/schedules/{job}")
