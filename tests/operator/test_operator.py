"""A few seeds of the trusting operator. `make operate` plays many."""

from collections import Counter

import pytest

from tests.operator import files, mishaps, repairs
from tests.operator.office import BrokenPromise
from tests.operator.run import play, play_with_files, site
from tests.operator.steps import STEPS

# With and without each of approval, a key, an id and idempotency.
SEEDS = (2, 3, 7, 8, 9)
# The steps that lead to each fault. Among all steps it takes many more seeds: see `make operate --without`.
LEADING_TO = {
    "one-cancel": {
        mishaps.have_the_database_refuse_a_success,
        repairs.give_up_a_run_that_has_broken_down,
        files.upload_a_file_again,
    },
    "late-success": {
        mishaps.freeze_a_node_during_its_calls,
        mishaps.take_a_frozen_nodes_doubts_for_unpaid,
        mishaps.wake_the_node,
    },
}


def test_no_promise_is_broken(postgres, tmp_path):
    with site(postgres, tmp_path) as (system, receiver):
        done = sum((play(system, receiver, seed) for seed in SEEDS), Counter())
        done += sum((play_with_files(system, receiver, seed) for seed in range(1, 15)), Counter())
    assert done.keys() >= {"upload with match", "upload a copy refused", "change the id", "change the DTO"}
    remedies = {f"remedy {action}" for action in ("start", "resume", "approve")}
    assert done.keys() >= remedies | {"cancel", "purge", "late results", "compare with the books"}


@pytest.mark.parametrize("safeguard", LEADING_TO)
def test_the_operator_notices_a_missing_safeguard(postgres, tmp_path, safeguard):
    steps = [step for step in STEPS if step.take in {*LEADING_TO[safeguard], repairs.acknowledge}]

    def play_until_one_fails():
        for seed in (1, 3, 5, 7):  # Each has approval, and a service that is not idempotent.
            play(system, receiver, seed, steps=steps)

    with (
        site(postgres, tmp_path, without=safeguard) as (system, receiver),
        pytest.raises(BrokenPromise, match=r"applied twice|is shown as"),
    ):
        play_until_one_fails()
