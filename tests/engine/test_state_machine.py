"""Random sequences of an operator's moves and a service's moods, against the real system."""

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.harness.receiver import APPLY_AND_CUT, CUT, numbered, reply

RECORDS, THREADS = 12, 3
NUMBERS = st.sets(st.integers(1, RECORDS), min_size=1, max_size=3)
STATES = ("pending", "succeeded", "failed", "in_doubt", "held")


class Operator(RuleBasedStateMachine):
    """Every move may be tried at any time: the API must allow it or refuse it with 409."""

    def __init__(self, system, receiver, division, seen):
        super().__init__()
        self.system, self.receiver, self.division, self.seen = system, receiver, division, seen
        self.moods, self.calls_at_cancel = {}, None
        receiver.calls, receiver.applied, receiver.most_in_flight = [], [], 0
        receiver.behave = lambda call: self.moods.pop(call.n, lambda: None)()

    @initialize(
        rounds=st.integers(2, 4), on_error=st.sampled_from(["continue", "stop"]), fail=NUMBERS, cut=NUMBERS
    )
    def register(self, rounds, on_error, fail, cut):
        fields = dict(threads=THREADS, records_per_call=2, total_rounds=rounds, on_error=on_error)
        self.job = self.system.define(self.receiver.url, **fields, **self.division)
        self.id = self.system.register(self.job, numbered(RECORDS, keys=4))
        self.fail(fail)
        self.doubt(cut, applied=len(cut) % 2)

    def attempt(self, path, body=None):
        response = self.system.api.post(path, json=body)
        assert response.is_success or response.status_code == 409, response.text
        if response.is_success:
            self.seen.add(path.rpartition("/")[2])
        return response.is_success and response.json()

    @rule(numbers=NUMBERS)
    def fail(self, numbers):
        self.moods |= dict.fromkeys(numbers, lambda: reply(422, "NO"))

    @rule(numbers=NUMBERS, applied=st.booleans())
    def doubt(self, numbers, applied):
        self.moods |= dict.fromkeys(numbers, lambda: APPLY_AND_CUT if applied else CUT)

    @rule(trial=st.none() | st.integers(1, 5), wait=st.booleans())
    def start_or_resume(self, trial, wait):
        self.attempt("/executions", {"job_id": self.job, "stop_after": trial})
        self.attempt(f"/executions/{self.id}/resume", {"stop_after": trial})
        if wait:
            self.system.wait(self.id)

    @rule()
    def stop(self):
        self.attempt(f"/executions/{self.id}/stop")

    @rule(otherwise=st.sampled_from(["pending", "failed"]))
    def resolve(self, otherwise):
        for line in self.system.export(self.id, state="in_doubt"):
            state = "succeeded" if line["seq"] in self.receiver.numbers() else otherwise
            self.attempt(f"/executions/{self.id}/resolve", {"state": state, "records": [line["seq"]]})

    @rule()
    def reregister(self):
        if next_round := self.attempt(f"/executions/{self.id}/reregister"):
            self.id = next_round["id"]

    @rule(really=st.integers(0, 3))
    def cancel(self, really):
        if really == 3 and self.attempt(f"/executions/{self.id}/cancel"):
            assert self.system.wait(self.id)["status"] == "cancelled"
            self.calls_at_cancel = len(self.receiver.calls)

    @invariant()
    def the_promises_hold(self):
        self.receiver.assert_none_twice()
        if self.division:
            self.receiver.assert_in_key_order()
        assert self.receiver.most_in_flight <= THREADS
        assert self.calls_at_cancel in (None, len(self.receiver.calls))

    @invariant()
    def the_counts_add_up(self):
        execution = self.system.execution(self.id)
        (acceptance,) = self.system.get("/results", job_id=self.job)["items"]
        assert acceptance["counts"]["total"] == RECORDS
        for counts in (execution["counts"], acceptance["counts"]):
            assert sum(counts[state] for state in STATES) == counts["total"]
            assert min(counts.values()) >= 0
        if execution["status"] not in ("running", "stopping"):
            lines = self.system.export(self.id)
            assert {state: sum(line["state"] == state for line in lines) for state in STATES} == {
                state: execution["counts"][state] for state in STATES
            }
            for line in lines:
                if line["state"] != "in_doubt":
                    assert (line["state"] == "succeeded") == (line["seq"] in self.receiver.numbers())

    def teardown(self):
        """Never stuck, never lost: whatever went before, an operator can bring it to an end."""
        if not hasattr(self, "id"):
            return
        while self.system.wait(self.id)["status"] in ("registered", "stopped"):
            self.resolve("pending")
            self.start_or_resume(None, wait=True)
            self.reregister()
        self.the_promises_hold()
        self.the_counts_add_up()
        (acceptance,) = self.system.get("/results", job_id=self.job)["items"]
        if self.calls_at_cancel is None:
            assert acceptance["counts"]["succeeded"] == len(self.receiver.applied)
            assert acceptance["counts"]["pending"] == acceptance["counts"]["in_doubt"] == 0


@pytest.mark.parametrize("division", [{}, {"division": "sequential", "sequence_key": "key"}])
def test_any_sequence_of_moves_keeps_the_promises(system, receiver, division):
    seen = set()
    options = settings(
        max_examples=10,
        stateful_step_count=20,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Operator(system, receiver, division, seen), settings=options)

    assert seen >= {"executions", "resume", "resolve", "reregister", "cancel"}
