"""Gauges of the whole installation. They are read from the database, so every replica has the same."""

from collections.abc import Iterable, Mapping
from typing import Any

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
RUNNING = Gauge("centercut_running_records", "Records of a job's running execution.", ["job", "state"])
HALTED = Gauge("centercut_executions_halted", "Executions that wait to be resumed.", ["job", "cause"])
IN_FLIGHT = Gauge("centercut_pace_in_flight", "Calls that a job's running execution has in flight.", ["job"])
LIMITED = Gauge("centercut_pace_limited", "1 for what limits a job's running execution.", ["job", "by"])
_QUERIES = {
    THREADS_WANTED: SQL["threads"],
    RUNNING: SQL["running"],
    HALTED: SQL["halted"],
    IN_FLIGHT: SQL["in_flight"],
    LIMITED: SQL["limited"],
}


async def refresh_gauges(db: Database) -> None:
    async with db.transaction() as transaction:
        records = await transaction.fetch(SQL["records"])
        executions = await transaction.fetch(SQL["executions"])
    _replace(PENDING, [(row["job"], row["pending"]) for row in records])
    _replace(IN_DOUBT, [(row["job"], row["in_doubt"]) for row in records])
    _replace(EXECUTIONS, [*((status.value, 0) for status in Status), *executions])
    await fill(db, _QUERIES)


async def fill(db: Database, queries: Mapping[Gauge, str]) -> None:
    """Sets each gauge from the rows of its query."""
    async with db.transaction() as transaction:
        answers = {gauge: await transaction.fetch(query) for gauge, query in queries.items()}
    for gauge, rows in answers.items():
        _replace(gauge, rows)


def _replace(gauge: Gauge, rows: Iterable[Iterable[Any]]) -> None:
    """Replaces a gauge's series. Each row has the labels of one, and then its value."""
    gauge.clear()
    for *labels, value in rows:
        gauge.labels(*labels).set(value)
