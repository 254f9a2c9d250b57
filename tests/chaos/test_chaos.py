from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tests.chaos.faults import FAULTS
from tests.chaos.judge import BROKEN_PROMISES, THREADS
from tests.chaos.run import Run, run_seed
from tests.chaos.variety import UNFORGIVING, Variety
from tests.harness.waiting import until

# The other kinds take long, and have tests of their own.
SHORT = (
    "kill node",
    "gateway fails",
    "synchronous failover",
    "terminate replica",
    "refused write",
    "bank drops",
    "lossy failover",
    "kill replica",
)


def broken(counts):
    return {promise: counts[promise] for promise in BROKEN_PROMISES if counts[promise]}


def test_a_short_fault_run_keeps_every_promise(tmp_path):
    counts = run_seed(1, Variety(sequential=True, max_rate=30), SHORT, tmp_path)

    assert counts["faults"] == len(SHORT)
    assert broken(counts) == {}


def test_an_undo_in_batches_keeps_every_promise_when_a_node_is_killed_or_frozen(tmp_path):
    variety = Variety(sequential=True, idempotent=True, batch_size=5, undo=True)
    counts = run_seed(2, variety, ["kill node", "freeze node"], tmp_path)

    assert (counts["faults"], broken(counts)) == (2, {})


def test_late_results_keep_every_promise_under_faults_in_sending_and_in_follow_up(tmp_path):
    counts = run_seed(2, Variety(inquiry=True, late=True), ["kill node"], tmp_path)

    assert (counts["faults"], counts["faults in follow-up"], broken(counts)) == (1, 3, {})


@pytest.mark.parametrize(
    ("safeguard", "fault"),
    [("mark", "kill node"), ("fence", "freeze node"), ("loss-check", "lossy failover and restart")],
)
def test_without_a_safeguard_the_same_check_finds_records_posted_twice(tmp_path, safeguard, fault):
    # A record goes twice only if another node gets on with a frozen one's lane before that wakes.
    # On a busy machine, it may not.
    runs = (
        run_seed(seed, UNFORGIVING, [fault], Path(mkdtemp(dir=tmp_path)), safeguard) for seed in (4, 5, 6)
    )

    assert any(counts["twice"] for counts in runs)


def test_only_the_calls_of_a_frozen_node_come_on_top_of_the_threads(tmp_path):
    """The bank sits on every call when a node freezes, and still does when its threads have moved on."""
    with ExitStack() as stack:
        run = Run(stack, 1, Variety(), tmp_path)
        run.start(300)
        assert run.operator.attend_until(lambda: len(run.bank.posted) > THREADS)
        run.bank.mishaps += ["hang"] * THREADS
        until(lambda: not run.bank.mishaps)
        thaw = FAULTS["freeze node"](run)
        thaw()
        run.finish()

        assert broken(run.judge()) == {}
        assert (run.bank.arrivals.most_open, run.bank.arrivals.most_with_frozen) == (THREADS, THREADS + 4)
