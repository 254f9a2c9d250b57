"""What a service says of its limit is heeded, and no wait is silent."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest

from centercut_processing_service.call.allowance import Allowance, wait_asked_by
from tests.attention.office import kinds, listed
from tests.harness.receiver import apply_and_reply, numbered, reply
from tests.harness.waiting import until

NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7", "x-ratelimit-reset": "30"}, 7),
        ({"retry-after": str(NOW + 40)}, 40),
        ({"retry-after": formatdate(NOW + 40, usegmt=True)}, 40),
        ({"retry-after": str(NOW + 640), "date": formatdate(NOW + 600, usegmt=True)}, 40),
        ({"retry-after": str(NOW - 5)}, 0),
        ({"retry-after": "900000"}, 86400),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon", "ratelimit-reset": "3"}, 3),
        ({"x-ratelimit-reset": str((NOW + 9) * 1000), "x-ratelimit-remaining": "0"}, 9),
        ({"x-rate-limit-reset": datetime.fromtimestamp(NOW + 9, UTC).isoformat()}, 9),
        ({"x-ratelimit-reset": "3000", "x-ratelimit-remaining": "4100"}, None),
        ({"ratelimit": "limit=100, remaining=0, reset=5"}, 5),
        ({"ratelimit": '"second";r=0;t=1, "hour";r=0;t=50, "day";r=70;t=9000'}, 50),
        ({}, None),
    ],
)
def test_the_wait_that_a_refusal_asks_for(headers, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)

    assert wait_asked_by(headers) == seconds


def test_a_limit_for_each_account_that_every_call_uses_up_holds_no_other_account_back():
    allowance, used_up = Allowance(), {"ratelimit": '"account";r=0;t=1'}
    allowance.refused(used_up)
    allowance.answered(used_up)

    assert allowance.wait_s == 0


def test_after_one_refusal_the_run_keeps_to_what_the_headers_say_is_left(system, receiver):
    window, refused = {"ends": 0, "left": 0}, []

    def behave(call):
        if call.at >= window["ends"]:
            window.update(ends=call.at + 1, left=5)
        window["left"] -= 1
        refused.extend([call.n] * (window["left"] < 0))
        limit = {"RateLimit": f'"default";r={max(0, window["left"])};t={window["ends"] - call.at:.3f}'}
        return reply(429, **limit) if window["left"] < 0 else apply_and_reply(200, **limit)

    receiver.behave = behave
    ended = system.run(system.define(receiver.url, threads=1, pace="fixed"), numbered(18))

    assert ended["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 19))
    assert len(refused) <= 1


def test_a_wait_of_a_day_says_until_when_moves_the_forecast_and_tells_a_person(system, receiver):
    receiver.behave = lambda call: reply(429, Retry_After=86400) if call.n == 20 else None
    job = system.define(receiver.url, threads=1)
    system.register(job, numbered(30))
    execution_id, tomorrow = system.start(job), datetime.now(UTC) + timedelta(days=1)
    until(lambda: kinds(system, job) == ["long_wait"])

    execution = system.execution(execution_id)
    ends = datetime.fromisoformat(execution["pace"]["waits_until"])
    assert abs(ends - tomorrow) < timedelta(minutes=2)
    assert (execution["status"], execution["reason_code"]) == ("running", "long_wait")
    assert f"until {ends:%F %T} UTC" in execution["reason"]
    forecast = datetime.fromisoformat(system.get(f"/results/{execution_id}")["forecast"])
    assert timedelta(seconds=-1) < forecast - ends < timedelta(minutes=2)
    assert listed(system, job_id=job)[0]["records"] == 11

    receiver.behave = lambda call: None
    system.post(f"/executions/{execution_id}/stop")
    system.wait(execution_id)
    assert system.resume(execution_id)["status"] == "processing_completed"
    until(lambda: kinds(system, job) == [])


def test_a_rate_so_low_that_nothing_is_sent_for_minutes_says_until_when(system, receiver):
    job = system.define(receiver.url, threads=1, max_rate=0.005)
    system.register(job, numbered(3))
    execution_id = system.start(job)

    until(lambda: receiver.calls and system.execution(execution_id)["pace"]["waits_until"])
    assert system.execution(execution_id)["reason_code"] == "waiting_for_rate"
    system.post(f"/executions/{execution_id}/cancel")


def test_a_spent_quota_with_a_code_stops_the_run(system, receiver):
    receiver.behave = lambda call: reply(403, "QUOTA") if len(receiver.calls) > 10 else None
    stopped = system.run(system.define(receiver.url), numbered(200))

    assert (stopped["status"], stopped["reason_code"]) == ("stopped", "same_refusal")
    assert 50 <= stopped["counts"]["failed"] < 120
    receiver.behave = lambda call: None
    assert system.resume(stopped["id"])["counts"]["succeeded"] == 200 - stopped["counts"]["failed"]
    receiver.assert_none_twice()


@pytest.mark.parametrize(("service", "codes"), [({"rejected_statuses": [403]}, "A"), ({}, "AB")])
def test_refusals_that_are_declared_or_differ_are_about_the_records(system, receiver, service, codes):
    receiver.behave = lambda call: reply(403, codes[call.n % len(codes)])

    assert system.run(system.define(receiver.url, service, threads=1), numbered(80))["counts"]["failed"] == 80
