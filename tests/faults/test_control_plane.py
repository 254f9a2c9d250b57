"""The control services die, freeze or are missing."""

import signal

import pytest

from tests.harness.waiting import until

EDGE = ("job-mgmt", "server-mgmt", "aggregation")


def calls_go_on(receiver):
    """More than the chunks under way can hold, so a driver is handing out new ones."""
    count = len(receiver.applied)
    until(lambda: len(receiver.applied) > count + 30)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_another_replica_takes_over(quick_system, receiver, under_way, finish, fault):
    system = quick_system(control=EDGE)
    first = system.spawn("first", "main-service").wait_ready()
    system.main_url = first.url
    execution_id = under_way(system, records_per_call=3)
    system.main_url = system.spawn("second", "main-service").wait_ready().url
    first.signal(fault)
    calls_go_on(receiver)
    first.signal(signal.SIGCONT)
    calls_go_on(receiver)

    assert finish(system, execution_id) == []
    assert receiver.most_in_flight == 8


def test_every_process_is_killed_and_new_ones_start(quick_system, under_way, finish):
    system = quick_system()
    execution_id = under_way(system)
    for process in system.processes:
        process.kill()
    for process in [process.start() for process in system.processes]:
        process.wait_ready()

    assert 1 <= len(finish(system, execution_id)) <= 8


def test_work_goes_on_without_the_other_control_services(quick_system, receiver, under_way, finish):
    system = quick_system(control=EDGE)
    system.main_url = system.spawn("main", "main-service").wait_ready().url
    manual = {"assignment": "manual", "node_threads": {"node-0": 4, "node-1": 4}}
    execution_id = under_way(system, records_per_call=3, **manual)
    system.control.kill()
    system.post(f"/executions/{execution_id}/stop")
    system.wait(execution_id)
    system.post(f"/executions/{execution_id}/resume")
    for _ in range(4):
        calls_go_on(receiver)
    system.control.start().wait_ready()

    assert finish(system, execution_id) == []
