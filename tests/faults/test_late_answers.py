"""A node freezes during a call, a person decides its doubt, and then the node wakes with the answer."""

import asyncio
import json
import signal

import pytest

from tests.harness.postgres import migrated_database
from tests.harness.receiver import reply
from tests.harness.system import System
from tests.harness.waiting import until

BY_KEY = {"division": "sequential", "sequence_key": "key"}


@pytest.fixture(scope="module")
def system(postgres, tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("late"), {"CENTERCUT_LEASE_S": "3"}
    with System(migrated_database(postgres), folder, env=env) as running:
        yield running


class Night:
    """A file of one key whose record 2 is in doubt, since its node is frozen. The service has answered it."""

    def __init__(self, system, receiver, answer=None, **job):
        self.system, self.receiver = system, receiver
        # Calls for these records wait. Record 2 gets `answers` in turn.
        self.kept_waiting, self.answers = {2}, [answer]
        receiver.behave = self._behave
        until(lambda: all(node["available"] for node in system.get("/nodes")["items"]))
        fields = {"threads": 1, "pace": "fixed", "total_rounds": 3, "id_field": "n", **job}
        self.job = system.define(receiver.url, {"timeout_s": 120}, **fields)
        self.records = [{"n": n, "key": "A"} for n in range(1, 5)]
        system.register(self.job, self.records)
        self.id = system.start(self.job)
        self.await_call(2)
        (name,) = until(lambda: system.execution(self.id)["threads"])
        self.node = next(node for node in system.nodes if node.name == name)
        self.node.signal(signal.SIGSTOP)
        self.kept_waiting.clear()
        assert system.wait(self.id)["counts"]["in_doubt"] == 1

    async def _behave(self, call):
        while call.n in self.kept_waiting:
            await asyncio.sleep(0.02)
        return self.answers.pop(0) if call.n == 2 and self.answers else None

    def await_call(self, n):
        until(lambda: self.receiver.in_flight and self.receiver.calls[-1].n == n)

    def resolve(self, state):
        self.system.post(f"/executions/{self.id}/resolve", {"state": state, "records": [2]})

    def wake(self):
        """Returns once the answer is noted."""
        self.node.signal(signal.SIGCONT)
        notes = "SELECT FROM outcome_notes WHERE execution_id = $1 AND source = 'late'"
        until(lambda: self.system.sql(notes, self.id))

    def wake_and_settle(self, execution_id):
        self.wake()
        until(lambda: self.states(execution_id)[2] == "succeeded")

    def states(self, execution_id):
        return {line["record"]["n"]: line["state"] for line in self.system.export(execution_id)}

    def reregister(self, execution_id):
        return self.system.post(f"/executions/{execution_id}/reregister")["id"]

    def contradictions(self):
        items = self.system.get("/attention", job_id=self.job, kind="contradicted")["items"]
        return [(item["cause"], item["execution_id"], item["records"]) for item in items]

    def assert_all_paid_once(self):
        self.receiver.assert_each_once(range(1, 5))
        totals = self.system.get("/results", job_id=self.job)["dates"]
        assert sum(each["counts"]["succeeded"] for each in totals) == 4


@pytest.fixture
def night(system, receiver):
    yield lambda *answer, **job: Night(system, receiver, *answer, **job)
    for node in system.nodes:
        node.signal(signal.SIGCONT)


def test_a_late_success_settles_a_record_that_was_resolved_as_pending(system, night):
    night = night(**BY_KEY)
    night.resolve("pending")
    night.wake_and_settle(night.id)
    assert system.resume(night.id)["status"] == "processing_completed"
    night.assert_all_paid_once()
    assert night.contradictions() == []


def test_it_lets_the_records_go_on_that_its_supposed_failure_held(system, receiver, night):
    night = night(**BY_KEY)
    night.resolve("failed")
    assert system.resume(night.id)["counts"]["held"] == 2
    night.wake_and_settle(night.id)
    night.reregister(night.id)
    assert system.wait(system.start(night.job))["status"] == "processing_completed"
    night.assert_all_paid_once()
    receiver.assert_in_key_order()


def test_it_follows_the_record_into_a_later_round(system, night):
    night = night(**BY_KEY)
    night.resolve("failed")
    system.resume(night.id)
    second = night.reregister(night.id)
    night.wake_and_settle(second)
    assert system.wait(system.start(night.job))["status"] == "processing_completed"
    night.assert_all_paid_once()
    assert night.contradictions() == []


def test_it_stops_a_thread_that_has_read_the_record_but_not_marked_it(system, night):
    night = night(**BY_KEY)
    night.resolve("failed")
    system.resume(night.id)
    # In this correction, record 2 is in the middle of a chunk.
    again = [{"n": n, "key": "A"} for n in (*range(5, 40), 3, 2, 4)]
    second = system.register(night.job, again)
    night.kept_waiting.add(3)
    system.start(night.job)
    night.await_call(3)
    night.wake_and_settle(second)
    night.kept_waiting.clear()
    assert system.wait(second)["status"] == "processing_completed"
    night.receiver.assert_each_once(range(1, 40))
    assert night.contradictions() == []


def test_a_correction_with_other_values_is_not_sent_and_a_person_is_told(system, night):
    night = night()
    night.resolve("failed")
    system.resume(night.id)
    correction = system.register(night.job, [{"n": 2, "key": "B"}])
    night.wake_and_settle(correction)
    assert system.wait(system.start(night.job))["status"] == "processing_completed"
    night.assert_all_paid_once()
    assert night.contradictions() == [("uncorrected", night.id, 1)]


def test_a_person_is_told_of_a_record_that_is_being_sent_again(system, night):
    night = night()
    night.resolve("pending")
    night.kept_waiting.add(2)
    system.post(f"/executions/{night.id}/resume")
    night.await_call(2)
    night.wake()
    night.kept_waiting.clear()
    assert until(night.contradictions) == [("sent_again", night.id, 1)]
    assert system.wait(night.id)["status"] == "processing_completed"

    (item,) = system.get("/attention", job_id=night.job)["items"]
    system.post(f"/attention/{item['id']}/acknowledge")
    assert night.contradictions() == []


def test_it_outweighs_the_refusal_of_the_second_call(system, night):
    night = night()
    night.resolve("pending")
    night.answers.append(reply(422, "DUPLICATE"))
    assert system.resume(night.id)["counts"]["failed"] == 1
    night.wake_and_settle(night.id)
    night.assert_all_paid_once()
    assert system.get("/attention", job_id=night.job)["items"] == []


def test_after_a_purge_a_later_file_leaves_the_record_out(system, night):
    night = night()
    night.resolve("failed")
    system.resume(night.id)
    system.call("DELETE", f"/jobs/{night.job}/acceptances/1/records")
    night.wake()
    assert until(night.contradictions) == [("not_stored", night.id, 1)]
    lines = "".join(json.dumps(record) + "\n" for record in night.records)
    options = {"content": lines, "headers": {"Content-Type": "application/x-ndjson"}}
    system.post(f"/jobs/{night.job}/acceptances", params={"skip_sent": True}, expect=409, **options)


def test_a_late_refusal_leaves_a_pending_record_to_be_sent(system, night):
    night = night(reply(422, "NO"))
    night.resolve("pending")
    night.wake()
    assert system.resume(night.id)["status"] == "processing_completed"
    night.assert_all_paid_once()
    assert night.contradictions() == []


def test_a_late_refusal_of_a_record_resolved_as_succeeded_is_shown(night):
    night = night(reply(422, "NO"))
    night.resolve("succeeded")
    night.wake()
    assert until(night.contradictions) == [("not_applied", night.id, 1)]
