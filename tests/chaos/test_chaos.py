import pytest

from tests.chaos.faults import FAULTS
from tests.chaos.run import BROKEN_PROMISES, run_seed


def test_a_short_fault_run_keeps_every_promise():
    counts = run_seed(1, faults=list(FAULTS))

    assert counts["faults"] == len(FAULTS)
    assert {promise: counts[promise] for promise in BROKEN_PROMISES if counts[promise]} == {}


@pytest.mark.parametrize(("safeguard", "fault"), [("mark", "kill node"), ("fence", "freeze node")])
def test_without_a_safeguard_the_same_check_finds_records_posted_twice(safeguard, fault):
    assert run_seed(4, faults=[fault] * 2, sabotage=safeguard)["twice"] > 0
