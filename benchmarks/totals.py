"""The time to read an acceptance's totals and one record's story, for a small file and a large one.

Half of each file has failed, and a later file has corrected those. `totals:SIZE` sets the large size.
"""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.rig import verdict
from tests.aggregation.seeding import seed_job, seed_run
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import System

SMALL = 1000
REPEATS = 200
MAX_RATIO = 1.2

CORRECT = """
INSERT INTO corrections (acceptance_id, seq, corrected_in, corrected_by)
SELECT acceptance_id, 2 * n, 2, n FROM executions, generate_series(1, total / 2) n WHERE id = $1
"""


def lay_out(system: System, size: int) -> str:
    job_id = seed_job(system)
    halves = "CASE WHEN n % 2 = 0 THEN 'failed' ELSE 'succeeded' END"
    first = seed_run(system, size, state=halves, status="processing_error", job_id=job_id)
    seed_run(system, size // 2, job_id=job_id)
    system.sql(CORRECT, first)
    counts = system.get("/results", job_id=job_id, acceptance_no=1)["items"][0]["counts"]
    if counts["succeeded"] != size:
        raise SystemExit(f"The totals are {counts}.")
    return job_id


def milliseconds(system: System, path: str) -> float:
    began = time.perf_counter()
    system.api.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def main(large: str = "1000000") -> None:
    paths = {
        "totals": "/results?job_id={}&acceptance_no=1",
        "a story": "/results/jobs/{}/acceptances/1/records/500",
    }
    with (
        temporary_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        System(new_database(postgres), Path(folder), nodes=0) as system,
    ):
        jobs = [lay_out(system, size) for size in (SMALL, int(large))]
        print(f"Median of {REPEATS}, taken in turns.")
        for name, path in paths.items():
            turns = [[milliseconds(system, path.format(job)) for job in jobs] for _ in range(REPEATS)]
            few, many = map(statistics.median, zip(*turns, strict=True))
            print(
                f"  {name:8} {SMALL:,} records: {few:.1f} ms   {int(large):,} records: {many:.1f} ms   "
                f"ratio {many / few:.2f} {verdict(many / few <= MAX_RATIO, str(MAX_RATIO))}"
            )
