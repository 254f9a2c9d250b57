"""Ten times the records, also with an old snapshot held open: rate, memory, and the time to read progress."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from statistics import median

import asyncpg
import psutil

from benchmarks import contenders
from benchmarks.rig import Rig, rig, verdict
from benchmarks.watching import sampling

SMALL, LARGE, THREADS = 200_000, 2_000_000, 64
LEAST_RATIO, MOST_MB = 0.85, 300
TENTHS = """
WITH tenths AS (
    SELECT done * 10 / (total + 1) AS tenth,
           (max(done) - min(done)) / extract(epoch FROM max(at) - min(at)) AS rate
    FROM progress_samples JOIN executions e ON e.id = execution_id
    WHERE e.id = (SELECT max(id) FROM executions) GROUP BY 1)
SELECT rate::float8 FROM tenths ORDER BY tenth
"""


@contextmanager
def old_snapshot(database_url: str) -> Iterator[None]:
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(database_url))
        runner.run(connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM jobs"))
        yield
        runner.run(connection.close())


def progress_read_ms(setup: Rig) -> float | None:
    running = setup.system.get("/executions", status="running")["items"]
    if not running:
        return None
    began = time.monotonic()
    setup.system.get(f"/results/{running[0]['id']}")
    return (time.monotonic() - began) * 1000


def largest_process_mb(setup: Rig) -> float:
    return (
        max(psutil.Process(process.popen.pid).memory_info().rss for process in setup.system.processes) / 1e6
    )


def run(setup: Rig, count: int) -> tuple[float, list[float], float]:
    with sampling(lambda: (progress_read_ms(setup), largest_process_mb(setup)), 1) as samples:
        rate = contenders.centercut(setup.system, f"{setup.stub}/0", count, threads=THREADS)
    return rate, [ms for ms, _ in samples if ms], max(mb for _, mb in samples)


def main() -> None:
    with rig() as setup:
        small = median(run(setup, SMALL)[0] for _ in range(3))
        print(f"{SMALL:,} records: {small:,.0f}/s")
        for label, held in (("", nullcontext()), (", old snapshot", old_snapshot(setup.system.database_url))):
            with held:
                rate, reads_ms, peak_mb = run(setup, LARGE)
            first, *_, last = (row[0] for row in setup.system.sql(TENTHS))
            fifth = len(reads_ms) // 5
            early, late = median(reads_ms[:fifth]), median(reads_ms[-fifth:])
            print(f"{LARGE:,} records{label}: {rate:,.0f}/s; first tenth {first:,.0f}/s, last {last:,.0f}/s")
            print(
                f"  {rate / small:.2f} x the small run",
                verdict(rate / small >= LEAST_RATIO, f"{LEAST_RATIO}"),
            )
            print(f"  largest process {peak_mb:.0f} MB", verdict(peak_mb < MOST_MB, f"{MOST_MB} MB"))
            print(f"  reading progress: {early:.1f} ms in the first fifth, {late:.1f} ms in the last")
