"""The controller against many shapes of service, under a simulated clock."""

from math import sin, tau
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from centercut_main_service.driver.assignment import Share, apportion
from centercut_main_service.pace.fairness import fair_parts, whole_parts
from tests.pace.services import Answer, Bucket, Quota, Unlimited, Workers
from tests.pace.simulated_node import Machine
from tests.pace.simulation import BUSY, Simulation

SEEDS = (11, 12, 13)


class Restarting(Unlimited):
    """Its gateway answers 502 while it is down."""

    def __init__(self, *outages):
        super().__init__(0, 0.2)
        self.outages = outages

    def call(self, now):
        return Answer(502, 0) if any(start <= now < end for start, end in self.outages) else super().call(now)


@pytest.mark.parametrize("burst_s", [0.1, 1])
@pytest.mark.parametrize(("retry_after_s", "least"), [(None, 0.9), (1, 0.8)])
@pytest.mark.parametrize("limit", [30, 120])
def test_it_uses_a_rate_limit_and_is_seldom_refused(limit, retry_after_s, least, burst_s):
    run = Simulation(Bucket(1, limit, burst_s, retry_after_s=retry_after_s), threads=128, seconds=60)

    assert run.rate(0, 60) >= least * limit
    assert run.refused_share < 0.05


@pytest.mark.parametrize("retry_after_s", [None, 1])
@pytest.mark.parametrize("later", [40, 160])
def test_it_follows_a_limit_that_halves_or_doubles(later, retry_after_s):
    run = Simulation(Bucket(1, 80, retry_after_s=retry_after_s, change=(12, later)), threads=128, seconds=47)

    assert run.rate(27, 47) >= 0.8 * later


@pytest.mark.parametrize("retry_after_s", [None, 1])
def test_nodes_that_stall_do_not_lower_the_rate_that_is_found(retry_after_s):
    run = Simulation(Bucket(1, 100, retry_after_s=retry_after_s), 64, 40, machine=BUSY)

    assert run.rate(0, 40) >= (80 if retry_after_s else 90)


@pytest.mark.parametrize(("rate", "period_s"), [(2, 1), (40, 1), (5, 60)])
@pytest.mark.parametrize("says_when", [False, True])
def test_it_uses_a_quota_for_each_second_or_minute(rate, period_s, says_when):
    assert Simulation(Quota(1, rate, period_s, says_when=says_when), 64, 120).rate(0, 120) >= 0.8 * rate


@pytest.mark.parametrize("strays", [0.03, 0.01, 0.002])
def test_waits_that_load_does_not_cause_cost_little_more_than_the_waits(strays):
    def rate(seed, is_adaptive):
        service = Unlimited(seed, 0.1, 0.1, strays=strays, retry_after_s=1)
        return Simulation(service, 12, 60, is_adaptive=is_adaptive).rate(0, 60)

    assert mean(rate(seed, True) / rate(seed, False) for seed in SEEDS) >= 0.85


def test_a_limit_that_follows_stray_waits_is_still_found():
    class StraysAndThenALimit(Bucket):
        def call(self, now):
            if now > 30:
                return super().call(now)
            return Answer(429, 0, 1) if self.chance.random() < 0.02 else Answer(200, 0.02)

    assert Simulation(StraysAndThenALimit(1, 80, retry_after_s=1), 32, 80).rate(45, 80) >= 0.8 * 80


@pytest.mark.parametrize(("closes_at", "wait_s"), [(0, 30), (1, 600)])
def test_one_long_wait_near_the_start_sets_no_lasting_rate(closes_at, wait_s):
    class Closed(Unlimited):
        def call(self, now):
            is_closed = closes_at <= now < closes_at + wait_s
            return Answer(429, self.chance.uniform(0.1, 0.3), wait_s) if is_closed else super().call(now)

    run = Simulation(Closed(0, 0.2, 0.1), 64, wait_s + 30)

    assert run.rate(wait_s + 15, wait_s + 30) >= 0.9 * 64 / 0.2


@pytest.mark.parametrize(
    ("workers", "mean_s", "spread"), [(10, 0.1, 0.3), (24, 0.15, 0.3), (16, 0.1, 0.8), (48, 0.4, 0.5)]
)
def test_it_takes_the_spare_capacity_and_leaves_customers_alone(workers, mean_s, spread):
    seconds, services = 400 * mean_s, [Workers(seed, workers, mean_s, spread) for seed in SEEDS]
    used = [Simulation(service, 256, seconds).rate(0, seconds) / service.spare_rate() for service in services]

    assert mean(used) >= 0.8
    assert mean(service.slowdown(0, seconds) for service in services) <= 1.25


def test_eight_workers_are_shared_well_and_a_base_that_is_low_by_chance_holds_no_run_down():
    services = [Workers(seed, 8, 0.2) for seed in range(1000, 1080)]
    runs = [Simulation(service, 64, 120) for service in services]
    spare = services[0].spare_rate()

    assert mean(run.rate(0, 60) for run in runs) >= 0.8 * spare
    assert mean(service.slowdown(0, 60) for service in services) <= 1.23
    assert min(run.rate(0, 120) for run in runs) >= 0.55 * spare


def test_threads_that_are_slow_to_start_are_not_taken_for_room_at_the_service():
    machine = Machine(chunk_start_s=0.04)
    runs = [Simulation(Workers(seed, 8, 0.01), 64, 1, machine=machine) for seed in range(10)]

    assert mean(max(decision.threads for _, decision in run.trace) for run in runs) <= 12


def test_it_gives_way_when_the_customers_double():
    services = [Workers(seed, 24, 0.1, change=(10, 0.8)) for seed in SEEDS]
    for service in services:
        Simulation(service, 256, 30)

    assert mean(service.slowdown(15, 30) for service in services) <= 1.25


@pytest.mark.parametrize(
    "shape",
    [
        {"mean_s": 0.1, "spread": 1},
        {"mean_s": 0.03, "spread": 0.1, "slow": (0.3, 0.3)},
        {"mean_s": 0.05, "spread": 0.1, "change": (5, 0.15)},
        {"mean_s": 0.1, "strays": 0.01},
    ],
)
def test_slowness_or_refusals_that_load_does_not_cause_cost_little(shape):
    free = Simulation(Unlimited(1, **shape | {"strays": 0}), 24, 40, is_adaptive=False)

    assert Simulation(Unlimited(1, **shape), 24, 40).rate(0, 40) >= 0.9 * free.rate(0, 40)


class Drifting:
    """Makes a service's own times a function of the clock."""

    def __init__(self, service, mean_s_at):
        self.service, self.mean_s_at, self.chance = service, mean_s_at, service.chance

    def call(self, now):
        self.service.mean_s = self.mean_s_at(now)
        return self.service.call(now)


@pytest.mark.parametrize(
    "mean_s_at",
    [lambda now: 0.2 + now / 150, lambda now: 0.2 + 0.06 * sin(tau * now / 20)],
    ids=["ever slower", "in waves"],
)
def test_times_that_drift_by_themselves_do_not_wear_the_window_down(mean_s_at):
    def rate(seed, **pace):
        return Simulation(Drifting(Unlimited(seed, 0, 0.1), mean_s_at), 16, 100, **pace).rate(0, 100)

    rates, fixed = list(map(rate, SEEDS)), rate(0, is_adaptive=False)
    assert min(rates) >= 0.45 * fixed
    assert mean(rates) >= 0.65 * fixed


def test_times_that_drift_do_not_excuse_a_queue():
    services = [Workers(seed, 16, 0.3) for seed in SEEDS]
    for service in services:
        Simulation(Drifting(service, lambda now: 0.3 + 0.075 * sin(now / 10)), 128, 200)

    assert mean(service.slowdown(0, 200) for service in services) <= 1.25


def test_a_slow_service_that_gets_slower_is_not_left_at_one_call_for_long():
    run = Simulation(Unlimited(1, 1, 0.01, change=(5, 1.5)), 8, 55)

    assert run.rate(40, 55) >= 0.9 * 8 / 1.5


def test_a_node_short_of_cpu_does_not_take_its_own_delay_for_a_queue():
    machine = Machine(call_cpu_s=0.0005, commit_s=0.02, stolen=0.3)
    adaptive, fixed = (
        Simulation(Unlimited(1, 0.001), 128, 4, is_adaptive=is_adaptive, machine=machine)
        for is_adaptive in (True, False)
    )

    assert adaptive.rate(1, 4) >= 0.95 * fixed.rate(1, 4)


def test_a_quick_service_that_does_queue_is_still_given_way_to():
    run = Simulation(Workers(1, 4, 0.002), 128, 2)

    assert run.controller.recent.call_s < 0.008


def test_slow_commits_do_not_excuse_a_queue_at_an_ordinary_service():
    run = Simulation(Workers(1, 4, 0.02), 128, 10, machine=Machine(commit_s=0.03))

    assert run.controller.recent.call_s < 0.028


@pytest.mark.parametrize(("mean_s", "most"), [(2, 1.3), (5, 1.3), (18, 1.5)])
def test_a_small_file_for_a_slow_service_is_not_spent_on_the_search(mean_s, most):
    adaptive, fixed = (
        Simulation(Unlimited(1, mean_s, 0.1), 64, 2000, is_adaptive=is_adaptive, records=1000)
        for is_adaptive in (True, False)
    )

    assert len(adaptive.answered_at) == 1000
    assert adaptive.now <= most * fixed.now


def test_a_queue_that_shows_only_as_timeouts_is_given_up():
    run = Simulation(Workers(1, 8, 18, spread=0.05, busy=0), 128, 900)

    assert run.in_doubt <= 0.02 * len(run.answered_at)
    assert run.rate(0, 900) >= 0.8 * 8 / 18


@pytest.mark.parametrize("hangs", [(0, 5), (0.1, 5), (8, 13)])
def test_the_window_comes_back_after_a_time_when_all_calls_timed_out(hangs):
    class Hangs(Unlimited):
        def call(self, now):
            return Answer(200, 9) if hangs[0] <= now < hangs[1] else super().call(now)

    assert Simulation(Hangs(1, 0.1, 0.1), 16, 35, timeout_s=1).rate(30, 35) >= 0.85 * 16 / 0.1


def test_calls_that_hang_do_not_hold_up_the_start():
    class FirstFourHang(Unlimited):
        calls = 0

        def call(self, now):
            self.calls += 1
            return Answer(200, 25 if self.calls <= 4 else 0.05)

    assert Simulation(FirstFourHang(0, 0), 8, 5).rate(1, 5) >= 0.9 * 4 / 0.05


def test_the_rate_that_it_shows_is_the_true_one():
    run = Simulation(Unlimited(1, 0.05, 0.1), 16, 5)

    assert run.controller.recent.rate == pytest.approx(run.rate(3, 5), rel=0.04)


def test_it_never_queues_calls_until_they_time_out():
    assert Simulation(Workers(1, 8, 1, spread=0.05, busy=0), 128, 200, timeout_s=2).in_doubt == 0


@pytest.mark.parametrize("down_s", [1, 10, 60, 200])
def test_a_restart_costs_the_calls_in_flight_and_twenty_more(down_s):
    run = Simulation(Restarting((5, 5 + down_s)), 16, 15 + 1.7 * down_s)

    assert run.stopped is None
    assert run.in_doubt <= 16 + 20
    assert run.answered_at[-1] > 5 + down_s


def test_a_service_that_does_not_come_back_stops_the_run_at_no_greater_cost():
    run = Simulation(Restarting((5, 10**6)), 16, 1000)

    assert "left in doubt" in run.stopped
    assert run.in_doubt <= 16 + 20


@pytest.mark.parametrize(("errors", "stops"), [(0.01, False), (0.05, True), (0.3, True), (0.7, True)])
def test_more_than_a_fiftieth_in_doubt_stops_the_run(errors, stops):
    run = Simulation(Unlimited(1, 0.1, errors=errors), 32, 30 if not stops else 1000)

    assert (run.stopped is not None) == stops
    assert run.in_doubt <= 100 or not stops


def test_a_service_that_keeps_falling_over_stops_the_run():
    assert Simulation(Restarting(*((at, at + 1) for at in range(5, 200, 5))), 32, 200).stopped


@given(st.integers(1, 200), st.lists(st.integers(0, 100), min_size=1, max_size=6))
def test_a_limit_is_divided_whole_and_everyone_gets_a_turn(limit, wants):
    turns = [whole_parts(limit, wants, turn) for turn in range(len(wants))]

    assert sum(fair_parts(limit, wants)) == pytest.approx(limit)
    for parts in turns:
        assert sum(parts) <= limit
        assert sum(map(min, parts, wants)) == min(limit, sum(wants))
        assert all(part >= min(want, limit // len(wants)) for part, want in zip(parts, wants, strict=True))
    assert all(any(parts[index] for parts in turns) for index, want in enumerate(wants) if want)


@given(st.integers(0, 100), st.lists(st.integers(1, 30), max_size=5), st.integers(0, 9))
def test_no_node_gets_more_threads_than_it_was_assigned(threads, assigned, rotation):
    assignment = {f"node-{index}": Share("", count, None, 0) for index, count in enumerate(assigned)}
    counts = apportion(threads, assignment, rotation)

    assert sum(counts.values()) == min(threads, sum(assigned))
    assert all(counts[name] <= share.threads for name, share in assignment.items())
