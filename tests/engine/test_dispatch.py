"""Each record once, in key order, on the threads and nodes that the job names."""

import asyncio
import random
from collections import Counter

import pytest

from tests.harness.receiver import numbered, reply
from tests.harness.waiting import until


def test_each_record_is_sent_once_with_its_headers(system, receiver):
    job = system.define(receiver.url, log_level="DEBUG", exec_param="mode=eom")
    execution = system.run(job, numbered(1000))

    assert execution["status"] == "processing_completed"
    assert execution["counts"] == dict(
        total=1000, pending=0, succeeded=1000, failed=0, in_doubt=0, held=0, accepted=0, returned=0
    )
    receiver.assert_each_once(range(1, 1001))
    assert len({call.headers["Idempotency-Key"] for call in receiver.calls}) == 1000
    for call in receiver.calls:
        assert call.record == {"n": int(call.headers["X-Centercut-Record"]), "ccExecParam": "mode=eom"}
        assert call.headers["X-Log-Level"] == "DEBUG"
        assert call.headers["X-Centercut-Job"] == job
        assert call.headers["X-Centercut-Execution"] == str(execution["id"])
        assert call.headers["Content-Type"] == "application/json"


def test_a_sequential_job_keeps_key_order_on_unsorted_input(system, receiver):
    chance, busy_keys, overlaps = random.Random(1), set(), []

    async def watch_for_overlap(call):
        key = call.record["key"]
        if key in busy_keys:
            overlaps.append(call.n)
        busy_keys.add(key)
        await asyncio.sleep(chance.random() / 200)
        busy_keys.discard(key)

    receiver.behave = watch_for_overlap
    job = system.define(
        receiver.url, division="sequential", sequence_key="key", threads=16, records_per_call=7
    )
    system.run(job, [{"n": n, "key": chance.randrange(40)} for n in range(1, 1501)])

    receiver.assert_each_once(range(1, 1501))
    receiver.assert_in_key_order()
    assert overlaps == []
    assert receiver.most_in_flight > 1


@pytest.mark.parametrize("division", [{}, {"division": "sequential", "sequence_key": "n"}])
def test_few_records_use_every_thread_and_no_more(system, receiver, division):
    receiver.hold()
    job = system.define(receiver.url, threads=12, pace="fixed", **division)
    system.register(job, numbered(15))
    execution_id = system.start(job)
    until(lambda: receiver.in_flight >= 12)
    receiver.release()
    system.wait(execution_id)

    receiver.assert_each_once(range(1, 16))
    assert receiver.most_in_flight == 12


def test_threads_are_spread_evenly(system, receiver):
    receiver.hold()
    job = system.define(receiver.url, threads=7)
    system.register(job, numbered(7))
    execution_id = system.start(job)
    until(lambda: receiver.in_flight == 7)
    threads = system.execution(execution_id)["threads"]
    assert {node["name"]: node["threads"] for node in system.get("/nodes")["items"]} == threads
    receiver.release()
    system.wait(execution_id)

    assert sorted(threads.values()) == [3, 4]
    assert Counter(line["node"] for line in system.export(execution_id)) == threads


def test_manual_counts_are_exact(system, receiver):
    receiver.hold()
    counts = {"node-0": 1, "node-1": 5}
    job = system.define(receiver.url, threads=6, assignment="manual", node_threads=counts, records_per_call=1)
    system.register(job, numbered(60))
    execution_id = system.start(job)
    until(lambda: receiver.in_flight == 6)
    system.post(f"/executions/{execution_id}/stop")
    receiver.release()
    system.wait(execution_id)

    first_calls = [line for line in system.export(execution_id) if line["seq"] <= 6]
    assert Counter(line["node"] for line in first_calls) == counts
    assert receiver.most_in_flight == 6


def test_a_missing_manual_node_sends_nothing(system, receiver):
    job = system.define(receiver.url, threads=2, assignment="manual", node_threads={"node-0": 1, "gone": 1})
    execution = system.run(job, numbered(10))

    assert execution["status"] == "abnormal_termination"
    assert "gone" in execution["reason"]
    assert receiver.calls == []

    system.call("PATCH", f"/executions/{execution['id']}", {"node_threads": {"node-0": 1, "node-1": 2}})
    assert system.resume(execution["id"])["threads"] == {"node-0": 1, "node-1": 2}
    receiver.assert_each_once(range(1, 11))


def test_one_rejection_leaves_the_rest_of_its_chunk_alone(system, receiver):
    receiver.behave = lambda call: reply(422, "NO_FUNDS") if len(receiver.calls) == 50 else None
    job = system.define(receiver.url, threads=1, total_rounds=2)
    first = system.run(job, numbered(100))

    assert first["status"] == "processing_error"
    assert [call.n for call in receiver.calls] == list(range(1, 101))

    second = system.post(f"/executions/{first['id']}/reregister", expect=201)
    assert (second["status"], second["round_no"]) == ("registered", 2)
    assert system.wait(system.start(job))["status"] == "processing_completed"
    assert [call.n for call in receiver.calls[100:]] == [50]
    assert receiver.calls[100].headers["Idempotency-Key"] != receiver.calls[49].headers["Idempotency-Key"]


def test_records_per_call_bounds_each_call_to_a_node(system, receiver):
    def chunk_calls():
        lines = (
            line for node in system.nodes for line in system.api.get(f"{node.url}/metrics").text.split("\n")
        )
        return sum(float(line.split()[-1]) for line in lines if "_count" in line and '"/chunks"' in line)

    before = chunk_calls()
    system.run(system.define(receiver.url, threads=2, records_per_call=5), numbered(300))

    assert 60 <= chunk_calls() - before < 100


def test_processing_service_codes_and_drain_select_the_nodes(new_system, receiver):
    system = new_system(env={"CENTERCUT_NO_NODE_PATIENCE_S": "1"})
    system.add_node("cards-0", CENTERCUT_PROCESSING_SERVICE="cards")
    assert system.run(system.define(receiver.url, processing_service="cards"), numbered(5))["threads"] == {
        "cards-0": 8
    }

    assert system.call("PATCH", "/nodes/node-0", {"enabled": False})["available"] is False
    assert system.run(system.define(receiver.url), numbered(5))["threads"] == {"node-1": 8}

    orphaned = system.run(system.define(receiver.url, processing_service="loans"), numbered(5))
    assert orphaned["status"] == "abnormal_termination"
    assert "loans" in orphaned["reason"]
    assert len(receiver.calls) == 10


def test_the_thread_bound_holds_with_four_nodes_and_two_replicas(new_system, receiver):
    system = new_system(nodes=4)
    replica = system.spawn("replica", "main-service").wait_ready()
    receiver.delay = 0.005
    for threads in (1, 5):
        receiver.most_in_flight = 0
        job = system.define(receiver.url, threads=threads, records_per_call=3, pace="fixed")
        system.register(job, numbered(60 * threads))
        execution = system.post(f"{replica.url}/executions", {"job_id": job})

        assert system.wait(execution["id"])["status"] == "processing_completed"
        assert receiver.most_in_flight == threads


def test_failures_far_from_the_threshold_end_no_chunk(system, receiver):
    receiver.behave = lambda call: reply(422) if call.n % 2 else None
    # An adaptive pace ends chunks too, whenever it lowers the threads.
    job = system.define(receiver.url, threads=4, max_errors=10_000, pace="fixed")
    execution = system.run(job, numbered(600))

    assert execution["counts"]["failed"] == 300
    turns = system.sql(
        "SELECT max(turn) - min(turn) FROM outcomes WHERE execution_id = $1 AND seq <= 50", execution["id"]
    )
    assert turns[0][0] == 0


def test_many_threads_stop_close_to_the_threshold(system, receiver):
    receiver.behave = lambda call: reply(422)
    job = system.define(receiver.url, threads=8, max_errors=200, pace="fixed")
    execution = system.run(job, numbered(3000))

    assert execution["cause"] == "error"
    assert 200 < execution["counts"]["failed"] <= 200 + 2 * 8
