"""Registration rate beside a bare COPY and beside the last release, and the peak memory at two sizes.

`ARGS=registration:rates,release,large,memory` runs the named parts.
"""

import asyncio
import gc
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from pathlib import Path

import asyncpg
import msgspec
import psutil

from benchmarks.rig import verdict
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import System
from tests.upgrade.installation import Installation

RECORDS = 1_000_000
MEMORY_SIZES = (200_000, 2_000_000)
LARGE = 10_000_000
KEYS = 1_000_000
RUNS = 3
LEAST_SHARE_OF_RELEASE = 0.75
MAX_PEAK_MB = 300
MAX_GROWTH = 1.2
ACCOUNTS = 100_000

FIELDS = ("id", "account", "amount", "due", "memo")
DTO = {
    "type": "object",
    "required": ["id", "account", "amount"],
    "properties": {
        "id": {"type": "integer"},
        "account": {"type": "string"},
        "amount": {"type": "number", "minimum": 0},
        "due": {"type": "string", "format": "date"},
    },
}
ORDERED = {"division": "sequential", "sequence_key": "account", "amount_field": "amount"}
JOBS = {"plain": {}, "key, amount": ORDERED, "key, amount, DTO": ORDERED | {"input_dto": "Debit"}}


@dataclass
class Upload:
    seconds: float
    peak_mb: float
    waits_ms: list[float]


def debits(count: int, first: int = 1, accounts: int = ACCOUNTS, step: int = 1) -> Iterator[tuple[str, ...]]:
    for n in range(first * step, (first + count) * step, step):
        yield (
            str(n),
            f"{n * 7919 % accounts:08}",
            f"{n % 900}.{n % 97:02}",
            f"2026-03-{n % 28 + 1:02}",
            f"bill {n}",
        )


def write_csv(folder: Path, count: int, first: int = 1, accounts: int = ACCOUNTS, step: int = 1) -> Path:
    path = folder / f"{count}.csv"
    with path.open("w") as file:
        file.write(",".join(FIELDS) + "\n")
        file.writelines(",".join(row) + "\n" for row in debits(count, first, accounts, step))
    return path


def table_rows(count: int, *, ordered: bool) -> list[tuple[object, ...]]:
    """Made beforehand, so that the baseline pays for nothing but the COPY."""
    return [
        (0, seq, *((int(row[1]) % 1024, row[1], Decimal(row[2])) if ordered else (None,) * 3), body)
        for seq, row in enumerate(debits(count, accounts=KEYS), 1)
        for body in [msgspec.json.encode(dict(zip(FIELDS, row, strict=True))).decode()]
    ]


async def bare_copy_seconds(database_url: str, parts: Iterable[list[tuple[object, ...]]]) -> float:
    connection, seconds = await asyncpg.connect(database_url), 0.0
    try:
        for rows in parts:
            began = time.perf_counter()
            await connection.copy_records_to_table("records", records=rows)
            seconds += time.perf_counter() - began
        return seconds
    finally:
        await connection.close()


def peak_mb(pid: int) -> float:
    """Zero for a process that has ended."""
    with suppress(OSError, IndexError):
        return int(re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
    return 0


def upload_seconds(system: System, job_id: str, path: Path, media_type: str = "text/csv") -> float:
    began = time.perf_counter()
    with path.open("rb") as file:
        options = {"content": file, "headers": {"Content-Type": media_type}, "timeout": 600}
        answer = system.post(f"/jobs/{job_id}/acceptances", **options)
    if answer["records"] != int(path.stem):
        raise SystemExit(f"{path.name} gave {answer['records']} records.")
    return time.perf_counter() - began


def peak_while(
    service: psutil.Process, work: Future[float], each_time: Callable[[], None] = lambda: None
) -> float:
    """The service's own peak, plus those of the processes that it had working on the file at one time."""
    worker_mb = 0.0
    while not work.done():
        each_time()
        with suppress(psutil.NoSuchProcess):
            # Before its exec, a child shows its parent's memory.
            workers = [child for child in service.children() if child.cmdline() != service.cmdline()]
            worker_mb = max(worker_mb, sum(peak_mb(worker.pid) for worker in workers))
        time.sleep(0.2)
    work.result()
    return peak_mb(service.pid) + worker_mb


def upload_while_asking(
    system: System, job: dict[str, object], path: Path, media_type: str = "text/csv"
) -> Upload:
    system.put("/dtos/Debit", DTO)
    job_id, waits = system.define("http://localhost/debits", **job), list[float]()

    def ask() -> None:
        waits.append(system.api.get(f"/jobs/{job_id}").raise_for_status().elapsed.total_seconds() * 1000)

    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(upload_seconds, system, job_id, path, media_type)
        peak = peak_while(psutil.Process(system.control.popen.pid), upload, ask)
    return Upload(upload.result(), peak, waits)


def start_afresh(system: System) -> None:
    system.sql("TRUNCATE records")
    system.sql("CHECKPOINT")


def measure_rate(system: System, name: str, path: Path) -> None:
    count, is_ordered, bare, uploads = int(path.stem), bool(JOBS[name]), list[float](), list[Upload]()
    rows = table_rows(RECORDS, ordered=is_ordered)
    for _ in range(RUNS):
        # A larger file's baseline takes the same rows again, under later seqs.
        later = (
            [(0, start + seq, *rest) for _, seq, *rest in rows] for start in range(RECORDS, count, RECORDS)
        )
        start_afresh(system)
        bare.append(asyncio.run(bare_copy_seconds(system.database_url, chain([rows], later))))
        start_afresh(system)
        uploads.append(upload_while_asking(system, JOBS[name], path))
    ratios = [seconds / upload.seconds for seconds, upload in zip(bare, uploads, strict=True)]
    ratio, waits = statistics.median(ratios), [ms for upload in uploads for ms in upload.waits_ms]
    print(
        f"  {name:17} {count / statistics.median(upload.seconds for upload in uploads):7,.0f} a second; "
        f"a bare COPY {count / statistics.median(bare):,.0f}: {ratio:.2f} ({min(ratios):.2f} to "
        f"{max(ratios):.2f}); other calls in "
        f"{statistics.median(waits):.0f} ms, at worst {max(waits):.0f} ms; {uploads[-1].peak_mb:.0f} MB",
        flush=True,
    )


def rates(count: int = RECORDS, jobs: Iterable[str] = JOBS) -> None:
    print(f"Registration of a CSV of {count:,} records in {KEYS:,} keys; runs: {RUNS}")
    with temporary_postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        path = write_csv(Path(folder), count, accounts=KEYS)
        with System(new_database(postgres), Path(folder), nodes=0, control=("job-mgmt",)) as system:
            for name in jobs:
                measure_rate(system, name, path)


def large() -> None:
    rates(LARGE, ["key, amount"])


def beside_release() -> None:
    def seconds(system: System, name: str) -> float:
        start_afresh(system)
        return upload_seconds(system, system.define("http://localhost/debits", **JOBS[name]), path)

    with (
        temporary_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        Installation(new_database(postgres), Path(folder)) as released,
        System(new_database(postgres), Path(folder), nodes=0, control=("job-mgmt",)) as present,
    ):
        path = write_csv(Path(folder), RECORDS, accounts=KEYS)
        for name in ("plain", "key, amount"):
            share = statistics.median(seconds(released, name) / seconds(present, name) for _ in range(RUNS))
            told = verdict(share >= LEAST_SHARE_OF_RELEASE, str(LEAST_SHARE_OF_RELEASE))
            print(f"  {name:17} {share:.2f} x the last release's rate {told}")


def memory() -> None:
    peaks = []
    with temporary_postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        for size in MEMORY_SIZES:
            path = write_csv(Path(folder), size, accounts=KEYS)
            with System(new_database(postgres), Path(folder), nodes=0, control=("job-mgmt",)) as system:
                peaks.append(upload_while_asking(system, JOBS["key, amount, DTO"], path).peak_mb)
            print(f"  peak memory for {size:,} records: {peaks[-1]:.0f} MB", flush=True)
    if peaks[-1] > min(MAX_PEAK_MB, MAX_GROWTH * peaks[0]):
        raise SystemExit("A registration's memory is not flat.")


def main(*chosen: str) -> None:
    parts = {"rates": rates, "release": beside_release, "large": large, "memory": memory}
    gc.disable()  # Going over millions of prepared rows would slow the baseline.
    try:
        for name in chosen or parts:
            parts[name]()
    finally:
        gc.enable()


if __name__ == "__main__":
    main()
