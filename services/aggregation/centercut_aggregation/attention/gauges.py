"""What needs a person, and what has not been told, as gauges."""

from prometheus_client import Gauge

from centercut_aggregation.attention.review import Reviewer
from centercut_aggregation.gauges import fill
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)

ATTENTION = Gauge("centercut_attention", "Items that need a person.", ["kind", "job", "cause"])
FAILED_RUNS = Gauge("centercut_runs_failed", "Failed runs that need a person, or are recent.", ["target"])
UNDELIVERED = Gauge("centercut_notifier_delay_seconds", "Age of the oldest message that waits.", ["notifier"])
_QUERIES = {ATTENTION: SQL["attention"], FAILED_RUNS: SQL["failed_runs"], UNDELIVERED: SQL["undelivered"]}


async def refresh_attention(reviewer: Reviewer) -> None:
    await reviewer.review()
    await fill(reviewer.db, _QUERIES)
