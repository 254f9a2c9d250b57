import os
import subprocess
import sys
from dataclasses import replace
from datetime import date

import pytest

from tests.simulation.cluster import simulated_cluster
from tests.simulation.promises import broken_promises
from tests.simulation.run import simulate
from tests.simulation.sabotage import SABOTAGES
from tests.simulation.scenario import EVERY_FAULT, scenario_of
from tests.simulation.year import live_through

_ELSEWHERE = """
from pathlib import PosixPath
from tests.simulation.cluster import Cluster
from tests.simulation.run import simulate
from tests.simulation.scenario import Scenario
print(simulate({!r}, {!r}).trace_text(), end="")
"""


@pytest.fixture(scope="module")
def cluster():
    with simulated_cluster() as running:
        yield running


def short(seed, **changes):
    return replace(scenario_of(seed), **dict(records=70, storm_s=8, lease_s=2, faults=EVERY_FAULT) | changes)


@pytest.fixture(scope="module")
def results(cluster):
    """Of a parallel job whose results come later, of a sequential undo with a rate, and of one in batches."""
    scenarios = short(4, records=100), short(3), short(1, records=250, storm_s=20)
    return [simulate(cluster, scenario) for scenario in scenarios]


def test_every_promise_is_kept_under_faults(results):
    assert [(result.broken, result.faults.total() > 20) for result in results] == [({}, True)] * 3


def test_a_seed_replays_exactly_as_the_first_run_of_a_process_with_other_hashes(
    cluster, results, pytestconfig
):
    env = os.environ | {"PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
    command = [sys.executable, "-c", _ELSEWHERE.format(cluster, results[1].evidence.scenario)]

    replay = subprocess.check_output(command, env=env, cwd=pytestconfig.rootpath, text=True)

    assert replay.splitlines() == results[1].trace_text().splitlines()


@pytest.mark.parametrize(
    ("safeguard", "fault"),
    [("mark", "kill node"), ("fence", "freeze node"), ("loss-check", "promote stale standby")],
)
def test_without_a_safeguard_records_are_found_posted_twice(cluster, safeguard, fault):
    job = {"threads": 8, "pace": "fixed", "max_rate": None, "total_rounds": 1}
    service = scenario_of(0).service | {"idempotent": False}
    changes = dict(job=job, service=service, records=400, storm_s=30, latency_s=0.25, faults=[fault])
    scenarios = (short(seed, **changes) for seed in range(10))

    assert any("twice" in simulate(cluster, each, SABOTAGES[safeguard]).broken for each in scenarios)


def _all_as(state, **more):
    return lambda rows: [row | {"state": state, **more} for row in rows]


@pytest.mark.parametrize(
    ("promise", "part", "spoil"),
    [
        ("lost", "outcomes", lambda rows: rows[1:]),
        ("lost", "states", lambda rows: [row | {"response": None} for row in rows]),
        ("excess_doubt", "states", _all_as("in_doubt", error_code="TIMEOUT")),
        ("excess_doubt", "states", _all_as("in_doubt", error_code="NODE_LOST")),
        ("out_of_order", "bank.postings", lambda postings: postings[::-1]),
        ("out_of_bounds", "bank.sent", lambda calls: [replace(call, sent_at=0) for call in calls]),
        ("out_of_bounds", "bank.visits", lambda visits: [replace(visit, arrived_at=0) for visit in visits]),
        ("stuck", "holds", lambda holds: [{"at": 0, "written_by": "0"}]),
        ("misreported", "states", _all_as("failed")),
        ("misreported", "states", _all_as("succeeded", at=0)),
    ],
)
def test_each_other_check_notices_what_breaks_its_promise(results, monkeypatch, promise, part, spoil):
    evidence = results[1].evidence
    owner = evidence.bank if part.startswith("bank.") else evidence
    name = part.removeprefix("bank.")
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))

    assert promise in broken_promises(evidence)


def test_schedules_and_cut_offs_hold_over_easter_and_a_change_of_clocks(cluster):
    faults, deeds = live_through(cluster, date(2024, 3, 27), date(2024, 4, 3))

    assert faults == []
    assert all(deeds[deed] for deed in ("started", "missed", "refused", "cut off", "replica killed", "calls"))
