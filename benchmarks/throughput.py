"""centercut beside a bare aiohttp loop and PgQueuer, with 64 calls in flight; medians of three."""

from collections import defaultdict
from collections.abc import Iterable
from importlib.util import find_spec
from statistics import median

from benchmarks import contenders
from benchmarks.rig import Rig, rig, verdict
from tests.harness.postgres import new_database

THREADS = 64
REPEATS = 3
LEAST_SIGNED_SHARE = 0.8
# The service's delay and a commit's in ms, the records of one run, and the least ratios to the bare loop.
CASES = {
    "instant": (0, 0, 200_000, {"parallel": 1.5, "sequential": None, "signed": None}),
    "20ms": (20, 0, 64_000, {"parallel": None}),
    "slow-commits": (20, 2, 64_000, {"parallel": None}),
}
BY_KEY = {"division": "sequential", "sequence_key": "account"}
SIGN = {
    "hmac": "sha256",
    "key": "${CENTERCUT_SECRET_KEY}",
    "over": "{timestamp}.{body}",
    "headers": {"X-Timestamp": "{timestamp}", "X-Signature": "v1={signature}"},
}
JOBS = {"parallel": {}, "sequential": BY_KEY, "signed": {"service": {"sign": SIGN}}}


def measure(setup: Rig, delay_ms: int, count: int, divisions: Iterable[str]) -> dict[str, list[float]]:
    url, rates = f"{setup.stub}/{delay_ms}", defaultdict(list)
    for _ in range(REPEATS):
        rates["bare loop"].append(contenders.bare_loop(url, count, THREADS))
        for division in divisions:
            job = JOBS[division]
            rates[division].append(contenders.centercut(setup.system, url, count, threads=THREADS, **job))
        if find_spec("pgqueuer") and not delay_ms:
            rates["PgQueuer"].append(contenders.pgqueuer(new_database(setup.postgres), url, count, THREADS))
    return rates


def main(*names: str) -> None:
    for name in names or CASES:
        delay_ms, commit_ms, count, targets = CASES[name]
        print(f"{count:,} records, a service that takes {delay_ms} ms, commits delayed by {commit_ms} ms")
        with rig(commit_delay=commit_ms * 1000, commit_siblings=0) as setup:
            runs = measure(setup, delay_ms, count, targets)
        for contender, rates in runs.items():
            ratio, least = median(rates) / median(runs["bare loop"]), targets.get(contender)
            print(
                f"  {contender:<11}{median(rates):>8,.0f}/s  {ratio:.2f} x the loop",
                f" ({min(rates):,.0f} to {max(rates):,.0f})",
                verdict(ratio >= least, f"{least}") if least else "",
            )
        if "signed" in runs:
            share = median(runs["signed"]) / median(runs["parallel"])
            print(
                f"  signed: {share:.2f} x unsigned",
                verdict(share >= LEAST_SIGNED_SHARE, f"{LEAST_SIGNED_SHARE}"),
            )
