"""Export rate and the service's peak memory at two sizes, beside a bare COPY of the same rows."""

import asyncio
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg

from tests.aggregation.seeding import seed_run
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import System

SIZES = (200_000, 2_000_000)
MAX_PEAK_MB = 300
MAX_GROWTH = 1.2
STATE = "CASE WHEN n % 100000 = 0 THEN 'failed' ELSE 'succeeded' END"

BARE_JOIN = """
SELECT seq, state, error_code, http_status, node, body, response
FROM records r LEFT JOIN outcomes o USING (execution_id, seq)
WHERE execution_id = $1 ORDER BY seq
"""


async def bare_copy_seconds(database_url: str, execution_id: int) -> float:
    async def discard(_: bytes) -> None:
        pass

    connection = await asyncpg.connect(database_url)
    try:
        began = time.perf_counter()
        await connection.copy_from_query(BARE_JOIN, execution_id, output=discard)
        return time.perf_counter() - began
    finally:
        await connection.close()


def download_seconds(system: System, path: str, expected_lines: int) -> float:
    began = time.perf_counter()
    with system.api.stream("GET", path) as response:
        lines = sum(chunk.count(b"\n") for chunk in response.raise_for_status().iter_raw())
    if lines != expected_lines:
        raise SystemExit(f"{path} gave {lines} lines, not {expected_lines}.")
    return time.perf_counter() - began


def export_while_asking(system: System, execution_id: int, form: str, size: int) -> tuple[float, list[float]]:
    """The export's seconds, and the milliseconds that each call for totals took meanwhile."""
    path, waits = f"/results/{execution_id}", []
    with ThreadPoolExecutor(1) as pool:
        export = pool.submit(
            download_seconds, system, f"{path}/records?format={form}", size + (form == "csv")
        )
        while not export.done():
            waits.append(system.api.get(path).raise_for_status().elapsed.total_seconds() * 1000)
            time.sleep(0.1)
    return export.result(), waits


def peak_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def measure(system: System, size: int) -> float:
    """Prints the figures for one size, and returns the peak memory."""
    execution_id = seed_run(system, size, state=STATE)
    system.sql("VACUUM records, outcomes")  # Or the first reader would pay for setting the hint bits.
    bare = asyncio.run(bare_copy_seconds(system.database_url, execution_id))
    print(f"{size:,} records; a bare COPY of them: {size / bare:,.0f} a second")
    for form in ("jsonl", "csv"):
        seconds, waits = export_while_asking(system, execution_id, form, size)
        print(
            f"  {form:5} {size / seconds:7,.0f} a second ({bare / seconds:.2f} of COPY); "
            f"totals meanwhile in {statistics.median(waits):.0f} ms, at worst {max(waits):.0f} ms"
        )
    failed = download_seconds(system, f"/results/{execution_id}/records?state=failed", size // 100_000)
    peak = peak_mb(system.control.popen.pid)
    print(f"  the failed records alone in {failed * 1000:.0f} ms; peak memory {peak:.0f} MB", flush=True)
    return peak


def main() -> None:
    peaks = []
    with temporary_postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            with System(new_database(postgres), Path(folder), nodes=0, control=("aggregation",)) as system:
                peaks.append(measure(system, size))
    if peaks[-1] > min(MAX_PEAK_MB, MAX_GROWTH * peaks[0]):
        raise SystemExit(f"Export memory is not flat and under {MAX_PEAK_MB} MB.")


if __name__ == "__main__":
    main()
