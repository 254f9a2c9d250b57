"""Gauges of the whole installation. They are read from the database, so every replica has the same."""

from collections.abc import Mapping

from prometheus_client import Gauge

from centercut_shared.contracts.execution import Status
from centercut_shared.platform.database import Database, load_queries

SQL = load_queries(__file__)

PENDING = Gauge("centercut_records_pending", "Records that open executions have yet to send.", ["job"])
IN_DOUBT = Gauge("centercut_records_in_doubt", "Records whose fate is unknown.", ["job"])
EXECUTIONS = Gauge("centercut_executions", "Executions by status.", ["status"])
THREADS_WANTED = Gauge(
    "centercut_threads_wanted", "Threads that running executions ask for.", ["processing_service"]
)


async def refresh_gauges(db: Database) -> None:
    async with db.transaction() as transaction:
        records = await transaction.fetch(SQL["records"])
        executions = await transaction.fetch(SQL["executions"])
        threads = await transaction.fetch(SQL["threads"])
    _replace(PENDING, {row["job"]: row["pending"] for row in records})
    _replace(IN_DOUBT, {row["job"]: row["in_doubt"] for row in records})
    _replace(EXECUTIONS, {status.value: 0 for status in Status} | {row[0]: row[1] for row in executions})
    _replace(THREADS_WANTED, {row[0]: row[1] for row in threads})


def _replace(gauge: Gauge, values: Mapping[str, int]) -> None:
    gauge.clear()
    for label, value in values.items():
        gauge.labels(label).set(value)
