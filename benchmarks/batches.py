"""Batches of 100 beside a bare loop of single calls, and against a limit on calls; medians of three.

`batches:60000` sends that many records in each run.
"""

from functools import partial
from statistics import median

from benchmarks import contenders
from benchmarks.rig import rig, verdict
from benchmarks.stub import CALLS_A_SECOND
from benchmarks.throughput import BY_KEY, REPEATS, THREADS

SIZE = 100
LEAST_RATIOS = {"parallel": 4, "sequential": 3}
LEAST_SHARE_OF_LIMIT = 0.9


def medians(runs: dict[str, partial[float]]) -> dict[str, float]:
    """They take turns, so that a change in the machine's load meets them all."""
    rates = [[run() for run in runs.values()] for _ in range(REPEATS)]
    return dict(zip(runs, map(median, zip(*rates, strict=True)), strict=True))


def main(records: str = "600000") -> None:
    count, service = int(records), {"batch": {"size": SIZE}}
    with rig() as setup:
        send = partial(contenders.centercut, setup.system, threads=THREADS, service=service)
        instant, limited = f"{setup.stub}/batch", f"{setup.stub}/limited"
        print(f"{count:,} records in batches of {SIZE}, a service that answers at once")
        rates = medians(
            {
                "bare loop": partial(contenders.bare_loop, f"{setup.stub}/0", count // 4, THREADS),
                "bare, batches": partial(contenders.bare_loop, instant, count, THREADS, SIZE),
                "parallel": partial(send, instant, count),
                "sequential": partial(send, instant, count, **BY_KEY),
            }
        )
        for name, rate in rates.items():
            ratio, least = rate / rates["bare loop"], LEAST_RATIOS.get(name)
            judged = verdict(ratio >= least, f"{least}") if least else ""
            print(f"  {name:<14}{rate:>10,.0f}/s {ratio:6.2f} x the loop of single calls", judged)

        print(f"{count // 3:,} records, a service that allows {CALLS_A_SECOND} calls a second")
        rates = medians(
            {
                "with max_rate": partial(send, limited, count // 3, max_rate=CALLS_A_SECOND),
                "untold": partial(send, limited, count // 3),
            }
        )
        for name, rate in rates.items():
            share = rate / (CALLS_A_SECOND * SIZE)
            judged = verdict(share >= LEAST_SHARE_OF_LIMIT, f"{LEAST_SHARE_OF_LIMIT}")
            print(f"  {name:<14}{rate:>10,.0f}/s {share:6.2f} of the limit times the batch size", judged)
