"""Upgrading from the last release while both are at work. The receiver's ledger is the judge."""

import asyncio
from contextlib import contextmanager

import asyncpg
import pytest

from centercut_shared.platform.migrate import HEAD
from tests.harness.receiver import numbered, reply
from tests.harness.waiting import until
from tests.repeats.office import Office, debits
from tests.repeats.races import race, uploading
from tests.upgrade.released import LAST

BY_KEY = {"division": "sequential", "sequence_key": "key"}
# Or a call to an old process may fail once, for a statement that it prepared on the old schema.
UNPREPARED = {"CENTERCUT_PREPARED_STATEMENTS": "false"}


@contextmanager
def long_transaction(url):
    """Like a backup's or a report's."""
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(url))
        try:
            runner.run(connection.execute("BEGIN; SELECT count(*) FROM outcomes"))
            yield
        finally:
            runner.run(connection.close())


def outcomes_by_node(system):
    return dict(map(tuple, system.sql("SELECT node, count(*) FROM outcomes GROUP BY node")))


def wait_for_work_on(system, *nodes):
    before = outcomes_by_node(system)
    for node in nodes:
        until(
            lambda name=node.name: outcomes_by_node(system).get(name, 0) > before.get(name, 0) + 20, every=0.2
        )


def test_a_run_goes_through_each_mix_of_versions(released, receiver):
    system, count = released(nodes=2), 10_000
    first, second = system.nodes
    receiver.delay = 0.05
    job_id = system.define(receiver.url, **BY_KEY, threads=4, records_per_call=10)
    system.register(job_id, numbered(count, keys=101))
    execution_id = system.start(job_id)
    wait_for_work_on(system, first, second)

    with long_transaction(system.database_url):
        third = system.spawn_new("node-2", "processing-service")
        until(lambda: "waits for a long transaction" in third.log.read_text())
        wait_for_work_on(system, first, second)
        assert system.schema() == LAST.schema
    third.wait_ready()
    assert system.schema() == HEAD
    wait_for_work_on(system, first, second, third)  # The old driver, with old and new nodes.

    system.upgrade(system.control)
    wait_for_work_on(system, first, second, third)  # The new driver, with old and new nodes.
    system.upgrade(first, second)
    wait_for_work_on(system, first, second)

    receiver.delay = 0
    execution = system.wait(execution_id)
    assert (execution["status"], execution["counts"]["succeeded"]) == ("processing_completed", count)
    receiver.assert_each_once(range(1, count + 1))
    receiver.assert_in_key_order()
    assert "deadlock" not in system.logs().lower()


@pytest.mark.parametrize("upgraded", ["driver", "node"])
def test_a_driver_of_one_release_hears_why_a_node_of_the_other_stops(released, receiver, upgraded):
    system = released(env=UNPREPARED)
    system.upgrade(system.control if upgraded == "driver" else system.nodes[0])
    receiver.behave = lambda call: None if call.n == 1 else reply(308, Location=f"{receiver.url}/moved")
    job_id = system.define(receiver.url, {"headers": {"X-Debit": "debit {n}"}}, threads=1)

    execution = system.run(job_id, numbered(3))

    # A node of 0.2.0 reports a wrong address as a fault of its own.
    assert execution["status"] == {"driver": "abnormal_termination", "node": "stopped"}[upgraded]
    assert (execution["counts"]["succeeded"], execution["counts"]["pending"]) == (1, 2)
    assert f"{receiver.url}/moved" in execution["reason"]
    receiver.behave = lambda call: None
    assert system.resume(execution["id"])["status"] == "processing_completed"
    assert [call.headers["X-Debit"] for call in receiver.applied] == ["debit 1", "debit 2", "debit 3"]


def test_a_file_that_comes_to_both_releases_at_once_is_registered_once(released, receiver):
    system = released(nodes=0, control=["job-mgmt"], env=UNPREPARED)
    new = system.spawn_new("new", "job-mgmt").wait_ready()
    rows = debits(range(1, 11))
    for first, second in [(system.url, new.url), (new.url, system.url)]:
        office = Office(system, receiver)
        assert race(office, uploading(office, rows, first), uploading(office, rows[1:], second)) == [201, 409]
