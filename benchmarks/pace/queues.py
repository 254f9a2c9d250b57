"""Services that get slower: through load, which must be given way to, or without it, which must not."""

from statistics import median

from benchmarks import contenders
from benchmarks.pace.bench import Bench, Run
from benchmarks.rig import verdict
from tests.pace.services import ORDINARY

PACES = ("adaptive", "fixed")
BUSY = 0.4


def _workers(pace: str, count: int, ms: int, **more: object) -> Run:
    traits = {"workers": count, "mean_s": ms / 1000, "spread": 0.3, "busy": BUSY, **more}
    return Run(pace, traits, max(64, 4 * count), (1 - BUSY) * count / ms * 1000)


def _is_shared_well(used: float, slowdown: float) -> bool:
    return used >= 0.8 and slowdown <= 1.25


def _report(title: str, run: Run, start: float = 0, spare: float = 1) -> None:
    """`spare` is the part of the first spare capacity that is left from `start` on."""
    used, slowdown = run.rate(start, run.seconds) / run.load / spare, run.slowdown(start, run.seconds)
    text = f"  {f'{title}, {run.seconds} s':<64}{run.contender} {used:.1%}, p99 x {slowdown:.2f}"
    if run.contender == "fixed":
        print(text)
    elif start:
        print(text, verdict(slowdown <= 1.25, "1.25"))
    else:
        print(text, verdict(_is_shared_well(used, slowdown), "80% and 1.25"))


def _spare_capacity(
    bench: Bench, pace: str, shapes: list[tuple[int, int]], seconds: int, *beside: Run
) -> None:
    runs = [_workers(pace, *shape) for shape in shapes]
    bench.measure([*runs, *beside], seconds)
    for (count, ms), run in zip(shapes, runs, strict=True):
        _report(f"{count} workers, {ms} ms", run)


def _few_slow_workers(bench: Bench) -> None:
    """A minute's p99 rests on ten customers here, so one run says little."""
    runs = [_workers("adaptive", 8, 200, seed=seed) for seed in range(1, 16)]
    bench.measure(runs, 60)
    figures = [(run.rate(0, 60) / run.load, run.slowdown(0, 60)) for run in runs]
    used, slowdown = map(median, zip(*figures, strict=True))
    print(
        f"  8 workers, 200 ms, the median of {len(runs)} seeds: {used:.1%}, p99 x {slowdown:.2f}",
        verdict(_is_shared_well(used, slowdown), "80% and 1.25"),
        f"as do {sum(_is_shared_well(*each) for each in figures)} of them",
    )


def workers(bench: Bench) -> None:
    """botocore's limiter sees no refusal here, and so does what `fixed` does, which needs no long run."""
    for pace, seconds, quick_s in (("adaptive", 60, 15), ("fixed", 20, 5))[: 1 + bench.has_baselines]:
        doubling = _workers(pace, 32, 100, change=(seconds / 2, {"busy": 2 * BUSY}))
        _spare_capacity(bench, pace, [(8, 200), (20, 30), (64, 200)], seconds, doubling)
        _report("32 workers, 100 ms, from 5 s after the customers double", doubling, seconds / 2 + 5, 1 / 3)
        # Alone: beside calls this short, a millisecond of another run's work is a tenth of the call.
        _spare_capacity(bench, pace, [(8, 10)], 2 * quick_s)
        _spare_capacity(bench, pace, [(64, 10)], quick_s)
    _few_slow_workers(bench)


def slow_without_load(bench: Bench, seconds: int = 25) -> None:
    services = {
        "a long tail": ({"mean_s": 0.1, "spread": 1}, 320),
        "quick and slow records": ({"mean_s": 0.02, "spread": 0.1, "slow": (0.2, 0.3)}, 420),
        "a step from 20 to 60 ms": ({"mean_s": 0.02, "spread": 0.1, "change": (5, {"mean_s": 0.06})}, 740),
    }
    cases = {
        title: [Run(pace, traits, 32, load) for pace in PACES] for title, (traits, load) in services.items()
    }
    bench.measure([run for runs in cases.values() for run in runs], seconds)
    for title, (adaptive, fixed) in cases.items():
        share = adaptive.rate(0, seconds) / fixed.rate(0, seconds)
        print(f"  {title:<28}{share:.0%} of fixed", verdict(share >= 0.9, "90%"))


def stubs(bench: Bench) -> None:
    for delay_ms, threads, count, repeats in ((0, 64, 150_000, 6), (0, 256, 150_000, 6), (20, 64, 64_000, 2)):
        url, rates = f"{bench.rig.stub}/{delay_ms}", {pace: [] for pace in PACES}
        for repeat in range(repeats):
            for pace in PACES[:: 1 if repeat % 2 else -1]:
                rates[pace].append(contenders.centercut(bench.system, url, count, threads=threads, pace=pace))
        share = median(adaptive / fixed for adaptive, fixed in zip(*rates.values(), strict=True))
        text = "  ".join(
            f"{pace} {' '.join(f'{rate:,.0f}' for rate in runs)}/s" for pace, runs in rates.items()
        )
        print(
            f"  the {delay_ms} ms stub, {threads} threads: {text}; {share:.1%} of fixed",
            verdict(share >= 0.97, "97%"),
        )


def ordinary(bench: Bench, seconds: int = 70, repeats: int = 5) -> None:
    """Five runs of each, beside one at a fixed pace."""
    cases = {
        title: [
            Run(
                "adaptive" if seed else "fixed", traits | {"seed": seed}, 32, 50 if "limit" in traits else 160
            )
            for seed in range(repeats + 1)
        ]
        for title, traits in ORDINARY.items()
    }
    bench.measure([run for runs in cases.values() for run in runs], seconds)
    for title, (fixed, *runs) in cases.items():
        shares = [run.rate(0, seconds) / fixed.rate(0, seconds) for run in runs]
        text = " ".join(f"{share:.2f}" for share in shares)
        print(
            f"  {title:<40}fixed {fixed.rate(0, seconds):.0f}/s; of that: {text}",
            verdict(min(shares) >= 0.7, "0.7"),
        )


def short_run(bench: Bench, count: int = 12_800, threads: int = 64, repeats: int = 5) -> None:
    url, shares = f"{bench.rig.stub}/20", {pace: [] for pace in PACES}
    for _ in range(repeats):
        bare = contenders.bare_loop(url, count, threads)
        for pace in PACES:
            shares[pace].append(
                contenders.centercut(bench.system, url, count, threads=threads, pace=pace) / bare
            )
    adaptive, fixed = map(median, shares.values())
    print(
        f"  {count:,} records at 20 ms: {adaptive:.2f} x the bare loop; fixed {fixed:.2f}",
        verdict(adaptive >= 0.9, "0.9"),
    )
