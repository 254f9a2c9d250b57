"""Erasing one person among ten million records, beside finding them."""

import random
import statistics
import time

from benchmarks.history import FILES, JOB, RECORDS, history
from benchmarks.registration import ACCOUNTS
from benchmarks.rig import verdict
from tests.harness.system import System

PEOPLE, MAX_RATIO = 40, 3


def finding_ms(system: System, field: str, value: str) -> float:
    began = time.perf_counter()
    if not system.get("/results/records", job_id=JOB, field=field, value=value, limit=1000)["items"]:
        raise SystemExit(f"{field}={value} was not found.")
    return (time.perf_counter() - began) * 1000


def erasing_ms(system: System, field: str, value: str) -> float:
    began = time.perf_counter()
    found = system.post(f"/jobs/{JOB}/erase", {"field": field, "value": value})
    if found["left"] or not found["erased"]:
        raise SystemExit(f"Erasing {field}={value} gave {found}.")
    return (time.perf_counter() - began) * 1000


def main(records: str = str(RECORDS)) -> None:
    """`erasing:N` takes files of N records. It changes what BENCH_HISTORY keeps, so it runs last."""
    total, dice = FILES * int(records), random.Random()
    values = {
        "account": [f"{key:08}" for key in dice.sample(range(min(ACCOUNTS, total)), 2 * PEOPLE)],
        "id": [str(number + 1) for number in dice.sample(range(total), 2 * PEOPLE)],
    }
    with history(int(records)) as system:
        print(f"Among {total:,} records, the median of {PEOPLE} people. None is both found and erased.")
        for field, people in values.items():
            pairs = zip(people[::2], people[1::2], strict=True)
            turns = [(finding_ms(system, field, a), erasing_ms(system, field, b)) for a, b in pairs]
            finding, erasing = map(statistics.median, zip(*turns, strict=True))
            ratio = erasing / finding
            print(
                f"  by {field:8} finding: {finding:5.1f} ms   erasing: {erasing:5.1f} ms   "
                f"ratio {ratio:.2f} {verdict(ratio < MAX_RATIO, f'under {MAX_RATIO}')}"
            )
