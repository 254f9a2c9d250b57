"""Services that refuse: token buckets, nginx's limit_req, and stray refusals."""

from itertools import product

from benchmarks.pace.bench import Bench, Run
from benchmarks.rig import verdict

CALL_S = 0.01
# It learns nothing, so it is the same from its first second on.
FIXED_S = 6


def _bucket(contender: str, rate: int, kind: str, change: tuple[int, int] | None = None) -> Run:
    load = max(rate, change[1] if change else 0)
    threads = 256 if rate > 1000 else 64
    if kind == "nginx":
        return Run(contender, {"mean_s": CALL_S, "spread": 0.1}, threads, load, nginx_rate=rate)
    traits = {"limit": "bucket", "rate": rate, "mean_s": CALL_S, "says_when": kind == "Retry-After"}
    traits["change"] = change and (change[0], {"rate": change[1]})
    return Run(contender, traits, threads, load)


def _text(run: Run, limit: int, start: float = 0) -> str:
    used, refused = run.rate(start, run.seconds) / limit, run.refused(start, run.seconds)
    return f"{run.contender} {used:.1%} ({refused:.1%} refused)"


def _report(title: str, run: Run, limit: int, start: float = 0) -> None:
    least = 0.8 if run.traits.get("says_when") else 0.9
    is_met = run.rate(start, run.seconds) >= least * limit and run.refused(start, run.seconds) < 0.05
    print(f"  {title:<32}{_text(run, limit, start)}", verdict(is_met, f"{least:.0%}, under 5% refused"))


def _limits(bench: Bench, rates: tuple[int, ...], kinds: tuple[str, ...], seconds: int) -> None:
    cases = list(product(rates, kinds))
    runs = [_bucket("adaptive", *case) for case in cases]
    bench.measure(runs, seconds)
    for (rate, kind), run in zip(cases, runs, strict=True):
        _report(f"{rate:,}/s, {kind}, {seconds} s", run, rate)
    # Each refusal makes `fixed` start all its threads again, which leaves no room for a second run.
    for rate, kind in cases:
        for run in bench.baselines([_bucket("fixed", rate, kind)], FIXED_S):
            print(f"  {f'{rate:,}/s, {kind}':<32}{_text(run, rate)}")
    # botocore's limiter does not look at Retry-After.
    cases = [case for case in cases if case[1] != "Retry-After"]
    runs = bench.baselines([_bucket("botocore", *case) for case in cases], seconds)
    for (rate, kind), run in zip(cases, runs, strict=False):
        print(f"  {f'{rate:,}/s, {kind}':<32}{_text(run, rate)}")


def buckets(bench: Bench) -> None:
    _limits(bench, (50, 500), ("429", "Retry-After", "nginx"), 40)


def fast_buckets(bench: Bench) -> None:
    _limits(bench, (3000,), ("429", "nginx"), 15)
    _limits(bench, (3000,), ("Retry-After",), 40)


def changes(bench: Bench) -> None:
    """The limit changes after 10 s, and the figures are of the 20 s that begin 15 s later."""
    cases = {
        (after, kind): _bucket("adaptive", 200, kind, (10, after))
        for after, kind in product((100, 400), ("429", "Retry-After"))
    }
    bench.measure(list(cases.values()), 45)
    for (after, kind), run in cases.items():
        _report(f"200 to {after}/s, {kind}", run, after, 25)


def _strays(contender: str, **strays: float) -> Run:
    return Run(contender, {"mean_s": 0.05, "spread": 0.1, **strays}, 24, 480)


def strays(bench: Bench, seconds: int = 20) -> None:
    free, adaptive = _strays("fixed"), _strays("adaptive", strays=0.01)
    bench.measure([free, adaptive], seconds)
    others = bench.baselines([_strays(name, strays=0.01) for name in ("fixed", "botocore")], seconds)
    shares = {run.contender: run.rate(0, seconds) / free.rate(0, seconds) for run in (adaptive, *others)}
    text = "  ".join(f"{name} {share:.0%}" for name, share in shares.items())
    print(f"  1% refused at random, of the free rate: {text}", verdict(shares["adaptive"] >= 0.85, "85%"))


def stray_waits(bench: Bench, seconds: int = 40) -> None:
    """Both paces must sit out each wait, so `fixed` is the most that can be had."""
    runs = [_strays(pace, strays=0.01, says_when=True) for pace in ("adaptive", "fixed")]
    bench.measure(runs, seconds)
    adaptive, fixed = (run.rate(0, seconds) for run in runs)
    print(f"  1% refused at random with Retry-After: 1: {adaptive / fixed:.0%} of fixed")
