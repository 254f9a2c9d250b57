"""A model of an online service, as a function of time. The simulation and the benchmark's stub share it."""

import random
from collections import deque
from dataclasses import dataclass
from heapq import heappop, heappush, heapreplace
from math import ceil, exp, inf, log, sin, tau

# Shapes that are common, and in which slowness or refusals do not mean what they seem to.
ORDINARY = {
    "50 calls in each fixed second": {"mean_s": 0.2, "limit": "fixed", "rate": 50, "period_s": 1},
    "a limit per account, three rows each": {"mean_s": 0.2, "accounts": (3, 3)},
    "a limit per account, one row in 20": {"mean_s": 0.2, "accounts": (20, 2)},
    "a pause of 1.5 s every 6 s": {"mean_s": 0.2, "pauses": (1.5, 6)},
    "stretches of quick and slow records": {"mean_s": 0.2, "stretches": (40, 3)},
}


@dataclass
class Service:
    """Each trait is off by default, and they can be mixed freely."""

    seed: int = 1
    # Its own times are lognormal. With a spread of 0.3 the p99 is twice the mean; with 1, six times.
    mean_s: float = 0.01
    spread: float = 0.1
    # Workers behind one queue, and the share of their time that customers take, who come at random.
    workers: int = 0
    busy: float = 0
    # Its times swing by this share, in waves of so many seconds.
    drift: tuple | None = None
    # It stands still for so many seconds, once in so many.
    pauses: tuple | None = None
    # At first it is slower by this factor, which wears off in about so many seconds.
    warm_up: tuple | None = None
    # A call that finds all instances at work waits so long for a new one.
    cold_start_s: float = 0
    # Stretches of so many records are by turns quick, and slower by this factor.
    stretches: tuple | None = None
    # This share of the records takes so many seconds.
    slow: tuple | None = None
    # It takes `rate` calls a second: from a "bucket" that holds `period_s` seconds' worth, or in each
    # "fixed" or "sliding" window of that length.
    limit: str | None = None
    rate: float = 0
    period_s: float = 0.1
    # Of each so many rows, the first so many share an account, which takes one call a second.
    accounts: tuple | None = None
    # The shares of the calls that it refuses by chance, and that end in a bare 500.
    strays: float = 0
    errors: float = 0
    # Its refusals have Retry-After: the whole seconds until it takes a call again.
    says_when: bool = False
    # A time, and the traits that it has from then on.
    change: tuple | None = None

    def __post_init__(self):
        self.chance, self._customers = random.Random(self.seed), random.Random(f"customers {self.seed}")
        self._phase = self.chance.random()
        self._free_at, self._free_at_alone = [-inf] * self.workers, [-inf] * self.workers
        self._next_customer_at = -10 * self.mean_s
        self._instances, self._taken, self._called_at = [], deque(), {}
        self._tokens, self._filled_at, self._window, self._records = inf, 0, None, 0
        # For each customer: when it came, the time that it took, and the time that it takes with no run.
        self.served = []

    def call(self, now, record=0):
        """Gives the status, the seconds until the answer, and Retry-After."""
        if self.change and now >= self.change[0]:
            self._admit_customers(self.change[0])
            vars(self).update(self.change[1], change=None)
        luck = self.chance.random()
        wait_s = 1 if luck < self.strays else self.accounts and self._wait_of_account(now, record)
        if wait_s := wait_s or (self.limit and self._wait_of_limit(now)):
            return 429, 0, ceil(wait_s) if self.says_when else None
        if self.accounts:
            self._called_at[self._account(record)] = now
        return 500 if luck > 1 - self.errors else 200, self._time_of_record(now), None

    def slowdown(self, start, end):
        """The customers' p99, over what it would have been without the run."""
        self._admit_customers(end)
        return slowdown(self.served, start, end)

    @property
    def spare_rate(self):
        return (1 - self.busy) * self.workers / self.mean_s

    def _account(self, record):
        rows, sharing = self.accounts
        return record - record % rows if record % rows < sharing else record

    def _wait_of_account(self, now, record):
        return max(0, self._called_at.get(self._account(record), -inf) + 1 - now)

    def _wait_of_limit(self, now):
        quota = max(1, self.rate * self.period_s)
        if self.limit == "sliding":
            while self._taken and self._taken[0] <= now - self.period_s:
                self._taken.popleft()
            if len(self._taken) + 1 > quota:
                return self._taken[0] + self.period_s - now
            self._taken.append(now)
            return 0
        if self.limit == "fixed":
            window, past = divmod(now / self.period_s + self._phase, 1)
            if window != self._window:
                self._window, self._tokens = window, quota
            wait_s = (1 - past) * self.period_s
        else:
            self._tokens = min(quota, self._tokens + (now - self._filled_at) * self.rate)
            self._filled_at, wait_s = now, (1 - self._tokens) / self.rate
        if self._tokens < 1:
            return wait_s
        self._tokens -= 1
        return 0

    def _time_of_record(self, now):
        work_s = self._work_s(self.chance, now)
        if self.slow and self.chance.random() < self.slow[0]:
            work_s *= self.slow[1] / self.mean_s
        if self.stretches:
            self._records += 1
            length, factor = self.stretches
            work_s *= (factor if self._records // length % 2 else 1) * 2 / (1 + factor)
        if self.busy and self._next_customer_at <= now:
            self._admit_customers(now)
        seconds = self._serve(self._free_at, now, work_s)
        if self.cold_start_s:
            if self._instances and self._instances[0] <= now:
                heappop(self._instances)
            else:
                seconds += self.cold_start_s
            heappush(self._instances, now + seconds)
        return seconds

    def _work_s(self, chance, now):
        seconds = self.mean_s * exp(self.spread * (chance.gauss() - self.spread / 2))
        if self.drift:
            seconds *= 1 + self.drift[0] * sin(tau * (now / self.drift[1] + self._phase))
        if self.warm_up and now > 0:
            seconds *= 1 + (self.warm_up[0] - 1) * exp(-now / self.warm_up[1])
        return seconds

    def _admit_customers(self, now):
        while self.busy and (at := self._next_customer_at) <= now:
            work_s = self._work_s(self._customers, at)
            shared_s = self._serve(self._free_at, at, work_s)
            self.served.append((at, shared_s, self._serve(self._free_at_alone, at, work_s)))
            self._next_customer_at += self._customers.expovariate(self.busy * self.workers / self.mean_s)

    def _serve(self, free_at, now, work_s):
        start = free_at[0] if free_at and free_at[0] > now else now
        if self.pauses:
            pause_s, every_s = self.pauses
            past_s = (start + self._phase * every_s) % every_s
            work_s += max(0, pause_s - past_s)
            work_s += pause_s * ((past_s + work_s) // every_s)
        if free_at:
            heapreplace(free_at, start + work_s)
        return start + work_s - now


def slowdown(served, start, end):
    _, shared, alone = zip(*(row for row in served if start <= row[0] < end), strict=True)
    place = int(len(shared) * 0.99)
    return sorted(shared)[place] / sorted(alone)[place]


def draw(seed):
    """A service's traits, and a job's threads for it. Each trait is drawn apart from the others."""
    chance = random.Random(f"service {seed}")

    def between(least, most):
        return exp(chance.uniform(log(least), log(most)))

    def has(share):
        return chance.random() < share

    mean_s, threads = between(0.02, 1), chance.choice((8, 16, 32, 64))
    traits = {"seed": seed, "mean_s": mean_s, "spread": between(0.05, 1)}
    at_once = threads
    if has(0.5):
        traits["workers"] = round(between(4, 64))
        traits["busy"] = chance.uniform(0.1, 0.6) if has(0.7) else 0
        threads = chance.choice((32, 64, 128))
        at_once = min(threads, traits["workers"] * (1 - traits["busy"]))
    if has(0.25):
        traits["drift"] = chance.uniform(0.1, 0.35), between(10, 120)
    if has(0.2):
        every_s = between(3, 30)
        traits["pauses"] = every_s * between(0.02, 0.25), every_s
    if has(0.1):
        traits["warm_up"] = between(1.5, 4), between(1, 5)
    if has(0.1):
        traits["cold_start_s"] = mean_s * between(1, 8)
    if has(0.2):
        traits["stretches"] = round(between(20, 1000)), between(1.5, 4)
    if has(0.4):
        limit = traits["limit"] = chance.choice(("bucket", "bucket", "fixed", "sliding"))
        traits["rate"] = max(2, at_once / mean_s * between(0.1, 1.2))
        traits["period_s"] = between(0.1, 5) if limit == "bucket" else chance.choice((1, 1, 5, 10))
    if has(0.1):
        traits["accounts"] = chance.choice(((3, 3), (2, 2), (20, 2), (100, 5)))
    if has(0.2):
        traits["strays"] = between(0.002, 0.1)
    traits["says_when"] = has(0.35)
    return traits, threads
