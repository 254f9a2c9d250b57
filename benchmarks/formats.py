"""Registration of fixed-width text and Parquet beside a CSV of the same records, and their peak memory."""

import tempfile
from pathlib import Path

import duckdb

from benchmarks.registration import ACCOUNTS, JOBS, MAX_GROWTH, Upload, start_afresh, upload_while_asking
from centercut_shared.formats.input_files import MEDIA_TYPES
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import System

RECORDS = 1_000_000
MEMORY_SIZES = (1_000_000, 10_000_000)
MIN_RATIO = 0.7

LAYOUT = {
    "length": 60,
    "records": "D",
    "fields": [
        {"name": "id", "start": 2, "length": 10, "decimals": 0},
        {"name": "account", "start": 12, "length": 8},
        {"name": "amount", "start": 20, "length": 10, "decimals": 2},
        {"name": "due", "start": 30, "length": 10},
        {"name": "memo", "start": 40, "length": 21},
    ],
    "trailer": {
        "lines": "T",
        "counts": [{"start": 2, "length": 10}],
        "sums": [{"start": 12, "length": 18, "field": "amount"}],
    },
}
DEBITS = f"""
    CREATE VIEW debits AS
    SELECT n AS id, format('{{:08}}', n * 7919 % {ACCOUNTS}) AS account,
           (n % 900 + n % 97 * 0.01)::DECIMAL(10, 2) AS amount,
           DATE '2026-03-01' + (n % 28)::INTEGER AS due, 'bill ' || n AS memo
    FROM generate_series(1, %d) AS numbers (n)""".replace(" % ", " %% ")
LINES = """
    SELECT format('D{:010}{}{:010}{}{:21}', id, account, (amount * 100)::BIGINT, due::TEXT, memo) FROM debits
    UNION ALL
    SELECT rpad(format('T{:010}{:018}', count(*), (sum(amount) * 100)::BIGINT), 60, ' ') FROM debits"""
# How each is written, its media type, and what its job needs to read it.
FORMATS = {
    "CSV": ("COPY debits TO '%s' (FORMAT csv)", "text/csv", {}),
    "fixed-width": (f"COPY ({LINES}) TO '%s' (HEADER false)", "text/plain", {"input": {"layout": "debits"}}),
    "Parquet": ("COPY debits TO '%s' (FORMAT parquet)", MEDIA_TYPES["parquet"], {}),
}


def register(system: System, name: str, job: str, count: int) -> Upload:
    copy, media_type, settings = FORMATS[name]
    system.put("/layouts/debits", LAYOUT)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / str(count)
        with duckdb.connect() as writer:
            writer.execute("SET enable_progress_bar = false")
            writer.execute(DEBITS % count)
            writer.execute(copy % path)
        start_afresh(system)
        return upload_while_asking(system, JOBS[job] | settings, path, media_type)


def rates() -> None:
    print(f"Registration of {RECORDS:,} records")
    ratios = []
    with (
        temporary_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        System(new_database(postgres), Path(folder), nodes=0, control=("job-mgmt",)) as system,
    ):
        for job in ("key, amount", "key, amount, DTO"):
            seconds = {name: register(system, name, job, RECORDS).seconds for name in FORMATS}
            for name, each in seconds.items():
                ratios.append(seconds["CSV"] / each)
                print(f"  {job:17} {name:12} {RECORDS / each:7,.0f} a second, {ratios[-1]:.2f} of CSV")
    if min(ratios) < MIN_RATIO:
        raise SystemExit(f"A format registers at less than {MIN_RATIO} of CSV's rate.")


def memory(name: str) -> None:
    peaks = []
    with temporary_postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        for size in MEMORY_SIZES:
            with System(new_database(postgres), Path(folder), nodes=0, control=("job-mgmt",)) as system:
                peaks.append(register(system, name, "key, amount", size).peak_mb)
            print(f"  peak memory for {size:,} records as {name}: {peaks[-1]:.0f} MB", flush=True)
    if peaks[-1] > MAX_GROWTH * peaks[0]:
        raise SystemExit(f"Registration's memory for {name} is not flat.")


def main() -> None:
    rates()
    memory("fixed-width")
    memory("Parquet")


if __name__ == "__main__":
    main()
