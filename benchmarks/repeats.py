"""What ten earlier files cost a registration, beside that of a job's first file, and the peak memory.

`ARGS=repeats:content,counting,scattered,memory` runs the named parts. A number among them sets the size.
"""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import psutil

from benchmarks.history import CONTROL, FILES, RECORDS, define, next_file
from benchmarks.registration import MAX_GROWTH, ORDERED, peak_while
from benchmarks.rig import verdict
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import System

RUNS = 3
MOST_WITH_HISTORY = 1.3
# A job's fields, and how far apart its ids lie. Scattered ids rule out no earlier file, just like UUIDs.
CASES = {
    "content": (ORDERED, 1),
    "counting": (ORDERED | {"id_field": "id"}, 1),
    "scattered": (ORDERED | {"id_field": "id"}, 1009),
}
_days = (date(2020, 1, 1) + timedelta(days) for days in count())


def register(system: System, job_id: str, path: Path) -> float:
    """Returns the seconds. The file stays registered, so all of its records are taken."""
    system.sql("CHECKPOINT")
    options = {"params": {"processing_date": str(next(_days))}, "headers": {"Content-Type": "text/csv"}}
    with path.open("rb") as file:
        began = time.perf_counter()
        system.post(f"/jobs/{job_id}/acceptances", content=file, timeout=1200, expect=201, **options)
    return time.perf_counter() - began


def times(system: System, name: str, records: int) -> bool:
    (fields, step), runs = CASES[name], []
    for run in range(RUNS):
        path = next_file(system, name, records, step)
        runs.append([register(system, job, path) for job in (define(system, f"{name}{run}", **fields), name)])
    first, later = map(statistics.median, zip(*runs, strict=True))
    is_met = later / first <= MOST_WITH_HISTORY
    print(
        f"  {name:10} a first file {first:.2f} s; after {FILES} or more {later:.2f} s, which is "
        f"{later / first:.2f} times that {verdict(is_met, str(MOST_WITH_HISTORY))}"
    )
    return is_met


def memory(system: System, name: str, records: int) -> bool:
    peaks = []
    for size in (records // 5, 2 * records):
        with (
            System(system.database_url, system.folder, nodes=0, control=CONTROL) as fresh,
            ThreadPoolExecutor() as pool,
        ):
            work = pool.submit(register, fresh, name, next_file(fresh, name, size, CASES[name][1]))
            peaks.append(peak_while(psutil.Process(fresh.control.popen.pid), work))
        print(f"  {name:10} peak memory for {size:,} records: {peaks[-1]:.0f} MB")
    return peaks[-1] <= MAX_GROWTH * peaks[0]


def main(*chosen: str) -> None:
    records = next((int(word) for word in chosen if word.isdigit()), RECORDS)
    parts = [word for word in chosen if not word.isdigit()] or [*CASES, "memory"]
    print(f"Registration of a CSV of {records:,} new records, the median of {RUNS} runs")
    met = []
    for name in [name for name in CASES if name in parts] or CASES:
        with (
            tempfile.TemporaryDirectory() as folder,
            temporary_postgres() as postgres,
            System(new_database(postgres), Path(folder), nodes=0, control=CONTROL) as system,
        ):
            define(system, name, **CASES[name][0])
            for _ in range(FILES):
                register(system, name, next_file(system, name, records, CASES[name][1]))
            system.sql("VACUUM ANALYZE")  # As the nights between the files would have.
            met += [times(system, name, records), "memory" not in parts or memory(system, name, records)]
    if not all(met):
        raise SystemExit("Earlier files slow a registration too much, or its memory is not flat.")


if __name__ == "__main__":
    main()
