"""Judges the pace on generated services, each against the best fixed setting for it."""

from dataclasses import dataclass
from functools import cache
from statistics import median

from tests.pace.services import Service, draw
from tests.pace.simulation import Simulation

MOST_SLOWDOWN = 1.25


@dataclass(frozen=True)
class Score:
    seed: int
    # Of the best fixed setting's rate.
    share: float
    # Of the customers' p99; None unless there are customers, and eight workers or more.
    slowdown: float | None


def seconds_for(traits):
    """The start counts in full. Where each refusal costs a second or more, a short run would be luck."""
    has_waits = traits.get("says_when") and traits.keys() & {"limit", "accounts", "strays"}
    return max(100 if has_waits else 40, 300 * traits["mean_s"])


def measure(traits, threads, **pace):
    """Gives the records a second, and how much slower the customers were."""
    service, seconds = Service(**traits), seconds_for(traits)
    rate = Simulation(service, threads, seconds, **pace).rate(0, seconds)
    return rate, service.slowdown(0, seconds) if service.busy else 1


def best_fixed(seed):
    """The highest rate of `pace: fixed` that spares the customers, over its `threads` and `max_rate`.

    The search is told the service's limit. If even one thread is too many, one thread is the best.
    """
    traits, ceiling = draw(seed)

    @cache
    def fixed(threads, max_rate=None):
        return measure(traits, threads, is_adaptive=False, max_rate=max_rate)

    def fastest(max_rate):
        most = ceiling
        if traits.get("busy") and not (max_rate and fixed(ceiling, max_rate)[1] <= MOST_SLOWDOWN):
            most, too_many = 1, ceiling + 1
            while too_many - most > max(1, most // 16):
                middle = min((most + too_many) // 2, max(2 * most, traits["workers"]))
                is_spared = fixed(middle, max_rate)[1] <= MOST_SLOWDOWN
                most, too_many = (middle, too_many) if is_spared else (most, middle)
        return fixed(most, max_rate)[0]

    limits = [share * traits["rate"] for share in (0.98, 0.85)] if "limit" in traits else []
    if "accounts" in traits:
        limits.append(0.9 * ceiling)  # No thread then comes back to its account within a second.
    best = fastest(None)
    for max_rate in limits:
        if max_rate > best:
            best = max(best, fastest(max_rate))
    return best


def score(seed, best_rate):
    traits, threads = draw(seed)
    rate, slowdown = measure(traits, threads)
    return Score(seed, rate / best_rate, slowdown if traits.get("busy") and traits["workers"] >= 8 else None)


def summary(scores):
    shares = [each.share for each in scores]
    spared = [each.slowdown <= MOST_SLOWDOWN for each in scores if each.slowdown]
    return {
        "median": median(shares),
        "reach 0.7": sum(share >= 0.7 for share in shares) / len(shares),
        "least": min(shares),
        "customers spared": sum(spared) / max(1, len(spared)),
    }
