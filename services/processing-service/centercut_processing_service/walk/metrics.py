"""A node's metrics of calls and records. prometheus-client's own would take a lock for each."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

BOUNDS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0)
_STATES = ("succeeded", "accepted", "failed", "in_doubt", "held")


class JobCallTimes:
    def __init__(self) -> None:
        self.counts = [0] * (len(BOUNDS_S) + 1)
        self.total_s = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(BOUNDS_S, seconds)] += 1
        self.total_s += seconds


class Metrics(Collector):
    def __init__(self) -> None:
        # Both by the job's id.
        self.call_times: defaultdict[str, JobCallTimes] = defaultdict(JobCallTimes)
        self.records: defaultdict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(_STATES, 0))

    def collect(self) -> Iterator[Metric]:
        records = CounterMetricFamily(
            "centercut_records",
            "Records by the first outcome that this node gave them.",
            labels=["job", "state"],
        )
        for job_id, counts in self.records.items():
            for state, count in counts.items():
                records.add_metric([job_id, state], count)
        yield records
        family = HistogramMetricFamily(
            "centercut_call_seconds", "Duration of calls to the online service.", labels=["job"]
        )
        for job_id, times in self.call_times.items():
            buckets = zip([*map(str, BOUNDS_S), "+Inf"], accumulate(times.counts), strict=True)
            family.add_metric([job_id], list(buckets), times.total_s)
        yield family


METRICS = Metrics()
REGISTRY.register(METRICS)
