"""All that a seed decides before the run begins."""

import random
from dataclasses import dataclass

from tests.simulation.bank import BANK_MISHAPS
from tests.simulation.database_line import DATABASE_MISHAPS
from tests.simulation.faults import FAULTS
from tests.simulation.network import NETWORK_MISHAPS

EVERY_FAULT = (*FAULTS, *DATABASE_MISHAPS, *NETWORK_MISHAPS, *BANK_MISHAPS)
# Undisturbed, the bank's latency lets about so many records through in a second.
_USUAL_RATE = 60
# By turns, in a row whose length is odd, so that each meets parallel and sequential jobs.
_BATCH_SIZES = (None, 3, 10, None, None, 1, 4)
# Its place in that row: a bank whose results come later, and some of whose refusals are unclear.
_LATE = 4
_FOLLOW_UP = {
    "url": "http://bank/results/{captured:id}",
    "every_s": 0.5,
    "replies": [
        {"field": "/status", "equals": "paid", "is": "succeeded"},
        {"field": "/status", "equals": "failed", "is": "failed"},
        {"field": "/status", "equals": "returned", "is": "returned"},
    ],
}


@dataclass
class Scenario:
    seed: int
    job: dict
    service: dict
    records: int
    keys: int
    nodes: int
    lease_s: float
    latency_s: float
    network_s: float
    # The kinds that may strike.
    faults: tuple
    mishaps_per_call: float
    # They end then at the latest.
    storm_s: float = 90
    # The job takes back the payments of another, which has run before.
    is_undo: bool = False

    @property
    def is_late(self):
        return "follow_up" in self.service

    @property
    def batch_size(self):
        return self.service.get("batch", {}).get("size", 1)


def _in_batches(size, *, is_keyed):
    batch = {"size": size, "status": "/status"} | (
        {"key": {"field": "/n", "equals": "{n}"}} if is_keyed else {}
    )
    return {"body": {"n": "{n}", "key": "{key}", "once": "{idempotency_key}"}, "batch": batch}


def scenario_of(seed):
    """Each seed leaves some kinds of fault out, or the harsh ones would always hide the subtle."""
    chance = random.Random(seed)
    threads = chance.choice([1, 3, 5, 8, 12, 24])
    job = {
        "threads": threads,
        "records_per_call": chance.choice([2, 7, 30, 100]),
        "pace": chance.choice(["adaptive", "fixed"]),
        "max_rate": chance.choice([None, None, _USUAL_RATE / 2, _USUAL_RATE]),
        "max_errors": chance.choice([None, None, 3]),
        "on_error": chance.choice(["continue"] * 7 + ["stop"]),
        "total_rounds": chance.choice([1, 2]),
    }
    if seed % 2:
        job |= {"division": "sequential", "sequence_key": "key"}
    service = {
        "url": "http://bank/debits",
        "timeout_s": chance.choice([1.5, 4]),
        "idempotent": chance.random() < 0.3,
        "inquiry_url": chance.choice([None, None, "http://bank/debits/{n}"]),
        "health_url": chance.choice([None, None, "http://bank/health"]),
    }
    if size := _BATCH_SIZES[seed % len(_BATCH_SIZES)]:
        service |= _in_batches(size, is_keyed=seed % 3 > 0)
    if seed % len(_BATCH_SIZES) == _LATE:
        service |= {"capture": {"id": "/id"}, "follow_up": _FOLLOW_UP}
    return Scenario(
        seed,
        job,
        service,
        records=600 if size else 300,
        keys=chance.choice([5, 23, 101]),
        nodes=chance.choice([2, 3]),
        lease_s=chance.choice([2, 3]),
        latency_s=threads / _USUAL_RATE * chance.uniform(0.5, 1),
        network_s=chance.choice([0.0005, 0.003, 0.015]),
        faults=tuple(kind for kind in EVERY_FAULT if chance.random() < 0.7),
        mishaps_per_call=chance.choice([0.5, 2, 4]),
        is_undo=seed % 5 == 3,
    )
