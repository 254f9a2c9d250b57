from collections.abc import Sequence

from benchmarks.pace import limits, queues, trouble
from benchmarks.pace.bench import bench

PARTS = {
    "buckets": limits.buckets,
    "fast-buckets": limits.fast_buckets,
    "changes": limits.changes,
    "strays": limits.strays,
    "stray-waits": limits.stray_waits,
    "workers": queues.workers,
    "slow": queues.slow_without_load,
    "ordinary": queues.ordinary,
    "short": queues.short_run,
    "stubs": queues.stubs,
    "doubts": trouble.doubts,
    "wrong-url": trouble.wrong_url,
    "shared": trouble.shared_limits,
}


def run(names: Sequence[str]) -> None:
    """`no-baselines` leaves out `fixed` and botocore wherever no target refers to them."""
    has_baselines, names = "no-baselines" not in names, [name for name in names if name != "no-baselines"]
    if unknown := set(names) - set(PARTS):
        raise SystemExit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(PARTS)}.")
    with bench(has_baselines=has_baselines) as setup:
        for name in names or PARTS:
            print(f"-- {name}")
            PARTS[name](setup)
