"""Figures that depend on time or on history, from backdated rows."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.aggregation.seeding import seed_job, seed_run

HALF_DONE = "CASE WHEN n <= 500 THEN 'succeeded' END"


def backdate(archive, execution_id, samples, resumed=None):
    """`samples` maps seconds since the start to the count. The last lies ahead, so that it stays recent."""
    [(start,)] = archive.sql("SELECT now() + make_interval(secs => 600 - $1::integer)", max(samples))
    archive.sql(
        "UPDATE executions SET started_at = $2, resumed_at = $2::timestamptz + make_interval(secs => $3) "
        "WHERE id = $1",
        *(execution_id, start, resumed or 0),
    )
    archive.sql(
        "INSERT INTO progress_samples SELECT $1, $2::timestamptz + make_interval(secs => s), done "
        "FROM unnest($3::integer[], $4::integer[]) AS sample (s, done)",
        *(execution_id, start, list(samples), list(samples.values())),
    )


def rate_and_eta(archive, execution_id):
    result = archive.get(f"/results/{execution_id}")
    return result["per_second"], result["eta_s"]


def test_a_pause_does_not_spoil_the_live_rate(archive):
    execution_id = seed_run(archive, 1000, state=HALF_DONE, status="running")
    backdate(archive, execution_id, {0: 0, 1: 300, 5: 300, 6: 400, 7: 500}, resumed=5)
    assert rate_and_eta(archive, execution_id) == (100, 5)


def test_the_live_rate_forgets_the_past(archive):
    execution_id = seed_run(archive, 1000, state=HALF_DONE, status="running")
    backdate(archive, execution_id, {0: 0, 3598: 400, 3599: 450, 3600: 500})
    assert rate_and_eta(archive, execution_id) == (50, 10)


def test_a_run_of_slow_calls_still_has_an_eta(archive):
    execution_id = seed_run(archive, 1000, state=HALF_DONE, status="running")
    backdate(archive, execution_id, {0: 0, 4999: 500, 5000: 500})
    assert rate_and_eta(archive, execution_id) == (0, 5000)


def test_the_average_of_an_ended_run_leaves_its_pauses_out(archive):
    execution_id = seed_run(archive, 1000)
    backdate(archive, execution_id, {0: 0, 4: 400, 3604: 400, 3610: 1000}, resumed=3604)
    archive.sql("UPDATE executions SET paused_s = 3600 WHERE id = $1", execution_id)
    assert rate_and_eta(archive, execution_id) == (100, 0)


def test_an_execution_that_has_not_started_has_no_figures(archive):
    execution_id = seed_run(archive, 10, state="NULL", status="registered")
    assert rate_and_eta(archive, execution_id) == (0, None)
    assert archive.get(f"/results/{execution_id}")["latency_ms"] == {"mean": None, "max": None}
    assert archive.get(f"/results/{execution_id}/throughput") == {"points": []}


def test_a_long_run_is_plotted_in_120_points_with_its_pause_at_zero(archive):
    execution_id = seed_run(archive, 1)
    before = {second: 10 * second for second in range(4001)}
    after = {second: 40_000 + 20 * (second - 8000) for second in range(8000, 11_901)}
    backdate(archive, execution_id, before | after, resumed=8000)
    points = archive.get(f"/results/{execution_id}/throughput")["points"]
    assert [point["per_second"] for point in points] == pytest.approx([0] + [10] * 40 + [0] * 40 + [20] * 39)
    assert (points[0]["done"], points[-1]["done"]) == (0, 118_000)


def scrape(archive):
    families = text_string_to_metric_families(archive.api.get("/metrics").text)
    return {
        (sample.name.removeprefix("centercut_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_gauges_follow_open_executions_and_fall_to_zero(archive):
    job_id = seed_job(archive, processing_service="cards")
    series = [("records_pending", job_id), ("records_in_doubt", job_id), ("threads_wanted", "cards")]
    before = scrape(archive)
    assert [before[name] for name in series] == [0, 0, 0]

    seed_run(archive, 7, state="NULL", status="registered", job_id=job_id)
    seed_run(archive, 100, state="NULL", status="cancelled", job_id=job_id)
    seed_run(archive, 5, state="CASE WHEN n <= 2 THEN 'in_doubt' END", status="running", job_id=job_id)
    plan = json.dumps({"job": {"threads": 12, "processing_service": "cards"}})
    archive.sql("UPDATE executions SET plan = $2 WHERE job_id = $1", job_id, plan)
    during = scrape(archive)
    assert [during[name] for name in series] == [10, 2, 12]
    assert during["executions", "running"] == before["executions", "running"] + 1

    archive.sql("UPDATE executions SET status = 'cancelled' WHERE job_id = $1", job_id)
    after = scrape(archive)
    assert [after[name] for name in series] == [0, 2, 0]
    assert after["executions", "running"] == before["executions", "running"]
    assert after["executions", "cancelled"] == before["executions", "cancelled"] + 3

    archive.sql("UPDATE acceptances SET purged_at = now() WHERE job_id = $1", job_id)
    assert scrape(archive)["records_in_doubt", job_id] == 0


def test_the_series_of_a_deleted_job_disappear(archive):
    job_id = seed_job(archive, processing_service="loans")
    series = {("records_pending", job_id), ("records_in_doubt", job_id), ("threads_wanted", "loans")}
    assert series <= scrape(archive).keys()
    archive.sql("DELETE FROM jobs WHERE id = $1", job_id)
    assert not series & scrape(archive).keys()
