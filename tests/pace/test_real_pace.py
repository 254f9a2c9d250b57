"""The controller, joined to real nodes. How well it does is for the simulation and the benchmark."""

import asyncio
import time
from collections import Counter

import pytest

from tests.harness.receiver import numbered, reply
from tests.harness.waiting import until
from tests.pace.services import Service


def start(system, job, records):
    system.register(job, records)
    return system.start(job)


def until_limited_by(system, execution_id, limit):
    return until(lambda: (pace := system.execution(execution_id)["pace"])["limited_by"] == limit and pace)


def stop(system, execution_id):
    system.post(f"/executions/{execution_id}/stop")
    return system.wait(execution_id)


def test_a_run_starts_with_a_few_calls_and_grows_to_its_threads(system, receiver):
    receiver.hold()
    receiver.delay = 0.1
    execution_id = start(system, system.define(receiver.url, threads=20), numbered(5000))
    until(lambda: receiver.held == 8)
    time.sleep(0.3)
    assert receiver.held == 8
    receiver.release()

    until(lambda: receiver.in_flight == 20)
    assert until_limited_by(system, execution_id, "threads")["rate"] > 0
    assert not any(stop(system, execution_id)["pace"].values())
    assert receiver.most_in_flight == 20


def test_too_many_threads_neither_queue_nor_cause_doubt(system, receiver):
    workers = asyncio.Semaphore(4)

    async def queue(call):
        async with workers:
            await asyncio.sleep(0.05)

    receiver.behave = queue
    execution_id = start(system, system.define(receiver.url, {"timeout_s": 1}, threads=128), numbered(5000))

    until_limited_by(system, execution_id, "latency")
    too_many_at = time.monotonic()

    def stays_low_for_longer_than_a_dip():
        nonlocal too_many_at
        if system.execution(execution_id)["pace"]["in_flight"] > 8:
            too_many_at = time.monotonic()
        return time.monotonic() - too_many_at > 3

    until(stays_low_for_longer_than_a_dip, timeout=20, progress=None)
    assert stop(system, execution_id)["counts"]["in_doubt"] == 0
    assert receiver.most_in_flight <= 20


def test_refusals_set_a_rate(system, receiver):
    bucket, began = Service(limit="bucket", rate=100), time.monotonic()
    receiver.behave = lambda call: reply(bucket.call(call.at - began)[0])
    job = system.define(receiver.url, threads=64, division="sequential", sequence_key="key")
    execution_id = start(system, job, numbered(300, keys=50))
    until_limited_by(system, execution_id, "refusals")

    assert system.wait(execution_id)["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 301))
    receiver.assert_in_key_order()
    assert len(receiver.calls) < 300 * 1.3


def test_threads_take_turns_and_so_seldom_meet_a_limit_per_account(system, receiver):
    accounts = Service(accounts=(3, 3), says_when=True)

    def behave(call):
        status, _, wait_s = accounts.call(call.at, call.n)
        return reply(status, Retry_After=wait_s) if wait_s else None

    receiver.behave = behave
    ended = system.run(system.define(receiver.url, threads=32), numbered(200))

    assert ended["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 201))
    # Without turns, two records in three are refused once.
    assert len(receiver.calls) < 200 * 1.3


@pytest.mark.parametrize(
    ("job", "limit"),
    [({"max_rate": 20}, "max_rate"), ({"division": "sequential", "sequence_key": "key"}, "keys")],
)
def test_an_execution_its_result_and_the_metrics_say_what_limits_it(system, receiver, job, limit):
    receiver.delay = 0.02
    job = system.define(receiver.url, **job)
    execution_id = start(system, job, numbered(2000, keys=1))
    until_limited_by(system, execution_id, limit)

    until(lambda: system.get(f"/results/{execution_id}")["pace"]["limited_by"] == limit)
    assert f'centercut_pace_limited{{by="{limit}",job="{job}"}} 1.0' in system.api.get("/metrics").text
    assert system.get(f"/results/{execution_id}/throughput")["points"][-1]["limited_by"] == limit
    stop(system, execution_id)


def test_jobs_share_a_services_calls_in_flight_and_none_starves(system, receiver):
    receiver.delay = 0.02
    first = system.define(receiver.url, {"max_in_flight": 2})
    jobs = [first, *(system.define(receiver.url, online_service=first) for _ in range(2))]
    ids = [start(system, job, numbered(3000)) for job in jobs]
    until_limited_by(system, ids[0], "service_limit")

    until(
        lambda: all(
            Counter(call.headers["X-Centercut-Job"] for call in receiver.calls)[job] > 20 for job in jobs
        )
    )
    for execution_id in ids:
        stop(system, execution_id)
    assert receiver.most_in_flight == 2
    assert system.sql("SELECT FROM service_shares WHERE service = $1", first) == []


def test_jobs_share_a_services_rate(system, receiver):
    first = system.define(receiver.url, {"max_rate": 200})
    jobs = first, system.define(receiver.url, online_service=first, pace="fixed")
    ids = [start(system, job, numbered(count)) for job, count in zip(jobs, (350, 150), strict=True)]

    assert [system.wait(execution_id)["status"] for execution_id in ids] == ["processing_completed"] * 2
    assert receiver.busiest_second() <= 210 + 4


def test_a_row_of_records_that_each_cause_a_500_is_not_taken_for_an_outage(system, receiver):
    async def behave(call):
        return reply(500) if 10 < call.n <= 30 else await asyncio.sleep(0.02)

    receiver.behave = behave
    ended = system.run(system.define(receiver.url, records_per_call=40), numbered(1000))

    assert (ended["cause"], ended["counts"]["in_doubt"], ended["counts"]["pending"]) == ("in_doubt", 20, 0)
