"""centercut beside a bare aiohttp loop and PgQueuer, with 64 calls in flight; medians of three."""

from collections import defaultdict
from importlib.util import find_spec
from statistics import median

from benchmarks import contenders
from benchmarks.rig import Rig, rig, verdict
from tests.harness.postgres import new_database

THREADS = 64
REPEATS = 3
# The service's delay in ms, the records of one run, and the least ratio to the bare loop.
SERVICES = ((0, 200_000, 1.1), (20, 64_000, 0.92))
LEAST_SEQUENTIAL_RATIO = 0.8
BY_KEY = {"division": "sequential", "sequence_key": "account"}


def measure(setup: Rig, delay_ms: int, count: int) -> dict[str, list[float]]:
    url, rates = f"{setup.stub}/{delay_ms}", defaultdict(list)
    for _ in range(REPEATS):
        rates["bare loop"].append(contenders.bare_loop(url, count, THREADS))
        rates["parallel"].append(contenders.centercut(setup.system, url, count, threads=THREADS))
        rates["sequential"].append(contenders.centercut(setup.system, url, count, threads=THREADS, **BY_KEY))
        if find_spec("pgqueuer"):
            rates["PgQueuer"].append(contenders.pgqueuer(new_database(setup.postgres), url, count, THREADS))
    return rates


def main() -> None:
    with rig() as setup:
        for delay_ms, count, least_ratio in SERVICES:
            print(f"{count:,} records, a service that takes {delay_ms} ms")
            runs = measure(setup, delay_ms, count)
            rates = {name: median(values) for name, values in runs.items()}
            for name, rate in rates.items():
                spread = f"{min(runs[name]):,.0f} to {max(runs[name]):,.0f}"
                print(f"  {name:<11}{rate:>8,.0f}/s  {rate / rates['bare loop']:.2f} x the loop  ({spread})")
            ratio, by_key = rates["parallel"] / rates["bare loop"], rates["sequential"] / rates["parallel"]
            print(f"  parallel / loop {ratio:.2f}", verdict(ratio >= least_ratio, f"{least_ratio}"))
            is_met = by_key >= LEAST_SEQUENTIAL_RATIO
            print(f"  sequential / parallel {by_key:.2f}", verdict(is_met, f"{LEAST_SEQUENTIAL_RATIO}"))
