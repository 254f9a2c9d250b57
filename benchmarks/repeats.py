"""What the comparison with earlier files costs a registration, beside the release that made none.

`ARGS=repeats:id_field,scattered,plain,keyed,memory` runs the named parts.
"""

import statistics
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.history import (
    CONTROL,
    JOB,
    RECORDS,
    add_file,
    catch_up,
    define,
    history,
    next_file,
    records_of,
)
from benchmarks.registration import MAX_GROWTH, MEMORY_SIZES, ORDERED, peak_while
from benchmarks.rig import verdict
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import System
from tests.upgrade.installation import Installation
from tests.upgrade.released import FIRST

RUNS = 3
# Each with the least share of the release's rate. A plain job leaves the comparison least to hide behind.
BY_ID = {"id_field": "id"}, 0.5
CASES = {"id_field": BY_ID, "scattered": BY_ID, "plain": ({}, 0.7), "keyed": (ORDERED, 0.7)}
# Ids so far apart rule out no earlier file, just as UUIDs would not.
STEPS = {"scattered": 1009}
LEAST_WITH_HISTORY = 0.85


def seconds_of(system: System, job_id: str, path: Path) -> float:
    system.sql("CHECKPOINT")
    return add_file(system, job_id, path)


def rates(system: System, released: System, name: str) -> bool:
    fields, target = CASES[name]
    catch_up(system, define(system, JOB, **fields))
    old_fields, runs = {key: fields[key] for key in fields.keys() - {"id_field"}}, []
    earlier = records_of(system, JOB)
    for _ in range(RUNS):
        new_job, path = f"N{uuid.uuid4().hex[:8]}", next_file(system, JOB, step=STEPS.get(name, 1))
        jobs = (
            (released, define(released, new_job, **old_fields)),
            (system, define(system, new_job, **fields)),
        )
        runs.append([seconds_of(*job, path) for job in (*jobs, (system, JOB))])
    release, first, later = map(statistics.median, zip(*runs, strict=True))
    is_met = release / later >= target
    print(
        f"  {name:12} the release {RECORDS / release:7,.0f} a second; first file {release / first:.2f} "
        f"of that; after {earlier:,} records or more {release / later:.2f} {verdict(is_met, str(target))}, "
        f"which is {first / later:.2f} of the first; seconds: {[[round(s, 2) for s in run] for run in runs]}"
    )
    return is_met and first / later >= LEAST_WITH_HISTORY


def memory(system: System, name: str) -> bool:
    catch_up(system, define(system, JOB, **CASES[name][0]))
    peaks = []
    for size in MEMORY_SIZES:
        with (
            System(system.database_url, system.folder, nodes=0, control=CONTROL) as fresh,
            ThreadPoolExecutor() as pool,
        ):
            work = pool.submit(add_file, fresh, JOB, next_file(fresh, JOB, size, STEPS.get(name, 1)))
            peaks.append(peak_while(psutil.Process(fresh.control.popen.pid), work))
        print(f"  {name:12} peak memory for {size:,} records: {peaks[-1]:.0f} MB")
    return peaks[-1] <= MAX_GROWTH * peaks[0]


def main(*chosen: str) -> None:
    print(f"Registration of a CSV of {RECORDS:,} new records, the median of {RUNS} runs")
    with (
        history() as system,
        temporary_postgres() as postgres,
        Installation(
            new_database(postgres), system.folder, release=FIRST, nodes=0, control=CONTROL
        ) as released,
    ):
        met = [rates(system, released, name) for name in CASES if name in (chosen or CASES)]
        if "memory" in chosen or not chosen:
            met += [memory(system, name) for name in ("plain", "scattered")]
    if not all(met):
        raise SystemExit("The comparison is too slow, slows with history, or its memory is not flat.")


if __name__ == "__main__":
    main()
