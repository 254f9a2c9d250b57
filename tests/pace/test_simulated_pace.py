"""The controller under a simulated clock: a sample of generated services, and the promises made by name."""

from math import log
from random import Random
from statistics import mean, median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from centercut_main_service.driver.assignment import terms_of_nodes
from centercut_main_service.pace.controller import Controller, Decision
from centercut_main_service.pace.fairness import fair_parts, whole_parts
from centercut_main_service.pace.window import Window
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.pace import Calls, Readings
from tests.pace.generated import best_fixed, score, summary
from tests.pace.services import ORDINARY, Service
from tests.pace.simulation import Simulation


class Troubled(Service):
    """In these spans of time, every call gets this answer."""

    def __init__(self, answer, *spans, mean_s=0.2):
        super().__init__(mean_s=mean_s)
        self.answer, self.spans = answer, spans

    def call(self, now, record):
        is_troubled = any(start <= now < end for start, end in self.spans)
        return self.answer if is_troubled else super().call(now, record)


DOWN = 502, 0, None


def test_generated_services_get_nearly_the_best_fixed_rate():
    figures = summary([score(seed, best_fixed(seed)) for seed in range(1, 21)])

    assert figures["median"] >= 0.85
    assert figures["reach 0.7"] >= 0.9
    assert figures["least"] >= 0.5


@pytest.mark.parametrize("traits", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_services_get_most_of_what_a_fixed_pace_gives(traits):
    adaptive, fixed = (Simulation(Service(**traits), 32, 70, is_adaptive=each) for each in (True, False))

    assert adaptive.rate(0, 70) >= 0.7 * fixed.rate(0, 70)


@pytest.mark.parametrize("burst_s", [0.1, 1])
@pytest.mark.parametrize(("says_when", "least"), [(False, 0.9), (True, 0.8)])
@pytest.mark.parametrize("limit", [30, 120])
def test_it_uses_a_rate_limit_and_is_seldom_refused(limit, says_when, least, burst_s):
    run = Simulation(Service(limit="bucket", rate=limit, period_s=burst_s, says_when=says_when), 128, 60)

    assert run.rate(0, 60) >= least * limit
    # Finding the limit, and each trial of no limit, costs a few dozen refusals whatever the rate.
    assert run.refused < 0.05 * len(run.answered_at) + 50


@pytest.mark.parametrize("says_when", [False, True])
@pytest.mark.parametrize("later", [40, 160])
def test_it_follows_a_limit_that_halves_or_doubles(later, says_when):
    service = Service(limit="bucket", rate=80, says_when=says_when, change=(10, {"rate": later}))

    assert Simulation(service, 64, 45).rate(25, 45) >= 0.8 * later


@pytest.mark.parametrize(("rate", "period_s"), [(2, 1), (40, 1), (5, 60)])
@pytest.mark.parametrize("says_when", [False, True])
def test_it_uses_a_quota_for_each_second_or_minute(rate, period_s, says_when):
    service = Service(limit="fixed", rate=rate, period_s=period_s, says_when=says_when)

    assert Simulation(service, 64, 120).rate(0, 120) >= 0.8 * rate


@pytest.mark.parametrize("strays", [0.03, 0.01, 0.002])
def test_waits_that_load_does_not_cause_cost_little_more_than_the_waits(strays):
    def rate(seed, is_adaptive):
        service = Service(seed, 0.1, strays=strays, says_when=True)
        return Simulation(service, 12, 60, is_adaptive=is_adaptive).rate(0, 60)

    assert mean(rate(seed, True) / rate(seed, False) for seed in (11, 12, 13)) >= 0.85


def test_a_stray_wait_among_the_first_calls_sets_no_lasting_rate():
    def rate(is_adaptive):
        service = Service(600834, 0.027, 0.06, 8, 0.3, cold_start_s=0.046, strays=0.028, says_when=True)
        return Simulation(service, 128, 100, is_adaptive=is_adaptive).rate(50, 100)

    assert rate(True) >= 0.6 * rate(False)


@pytest.mark.parametrize("workers", [0, 6])
@pytest.mark.parametrize("says_when", [False, True])
def test_under_a_limit_per_account_each_thread_makes_about_a_call_a_second(workers, says_when):
    service = Service(mean_s=0.1, workers=workers, accounts=(3, 3), says_when=says_when)

    assert Simulation(service, 32, 60).rate(20, 60) >= 0.75 * 32


@pytest.mark.parametrize(("says_when", "least"), [(False, 0.8), (True, 0.7)])
def test_two_nodes_use_a_limit_that_allows_no_burst(says_when, least):
    service = Service(mean_s=0.4, spread=0.3, limit="bucket", rate=8, period_s=0, says_when=says_when)

    assert Simulation(service, 16, 120).rate(40, 120) >= least * 8


def test_a_limit_that_follows_stray_waits_is_still_found():
    service = Service(mean_s=0.02, strays=0.02, says_when=True)
    service.change = 30, {"strays": 0, "limit": "bucket", "rate": 80}

    assert Simulation(service, 32, 80).rate(45, 80) >= 0.8 * 80


def test_one_long_wait_near_the_start_sets_no_lasting_rate():
    assert Simulation(Troubled((429, 0, 600), (1, 601)), 64, 630).rate(615, 630) >= 0.9 * 64 / 0.2


@pytest.mark.parametrize(("workers", "mean_s", "spread"), [(24, 0.15, 0.3), (16, 0.1, 0.8), (48, 0.4, 0.5)])
def test_it_takes_the_spare_capacity_and_leaves_customers_alone(workers, mean_s, spread):
    seconds, services = 400 * mean_s, [Service(seed, mean_s, spread, workers, 0.4) for seed in (11, 12, 13)]
    used = [Simulation(service, 256, seconds).rate(0, seconds) / service.spare_rate for service in services]

    assert mean(used) >= 0.8
    assert mean(service.slowdown(0, seconds) for service in services) <= 1.25


def test_it_gives_way_when_the_customers_double():
    services = [Service(seed, 0.1, 0.3, 24, 0.4, change=(10, {"busy": 0.8})) for seed in range(11, 31)]
    for service in services:
        Simulation(service, 256, 30)

    # About one run in four gives way too late, and a few by so much that the mean of twenty is luck.
    assert median(service.slowdown(15, 30) for service in services) <= 1.25


@pytest.mark.parametrize("spread", [0.08, 0.3])
def test_it_takes_up_the_room_that_customers_leave(spread):
    def rate(seed):
        service = Service(seed, 0.1, spread, 32, 0.7, change=(10, {"busy": 0.1}))
        return Simulation(service, 128, 50).rate(40, 50) / service.spare_rate

    assert mean(map(rate, (11, 12, 13))) >= 0.8


def test_a_service_that_slows_down_by_itself_is_not_blamed_on_a_queue_for_long():
    run = Simulation(Service(mean_s=0.02, change=(5, {"mean_s": 0.06})), 32, 20)

    assert run.rate(15, 20) >= 0.9 * 32 / 0.06
    assert not run.controller.window.fills_room


# At 18 s, the timeout of 30 s allows only small steps: larger ones would leave calls in doubt.
@pytest.mark.parametrize(
    ("mean_s", "records", "most"), [(0.02, 12_800, 1.04), (2, 1000, 1.3), (5, 1000, 1.3), (18, 1000, 1.65)]
)
def test_a_short_run_is_not_spent_on_the_search(mean_s, records, most):
    adaptive, fixed = (
        Simulation(Service(mean_s=mean_s), 64, 2000, is_adaptive=each, records=records)
        for each in (True, False)
    )

    assert len(adaptive.answered_at) == records
    assert adaptive.now <= most * fixed.now


@pytest.mark.parametrize("own_delay", ["lag_s", "marking_s"])
def test_a_node_short_of_cpu_does_not_take_its_own_delay_for_a_queue(own_delay):
    window = Window(0, timeout_s=30, next_epoch=lambda: 0)
    for step in range(1, 200):
        count, seconds = window.size, 0.001 + 0.0002 * window.size
        delay = {own_delay: count * seconds * (1.2 if own_delay == "marking_s" else 1 / 3)}
        times = count * seconds, count * log(seconds), count * log(seconds) ** 2
        window.observe(Calls(0, count, 0, *times, **delay))
        window.update(step * 0.05, 256, is_used=True)

    assert window.size == 256


def test_a_quick_service_that_does_queue_is_still_given_way_to():
    assert Simulation(Service(1, 0.002, 0.3, 4, 0.4), 128, 3).controller.recent.call_s < 0.008


def test_a_queue_that_shows_only_as_timeouts_is_given_up():
    runs = [Simulation(Service(seed, 18, 0.05, 8), 128, 900) for seed in range(1, 9)]

    assert mean(run.in_doubt / len(run.answered_at) for run in runs) <= 0.02
    assert mean(run.rate(0, 900) for run in runs) >= 0.8 * 8 / 18


@pytest.mark.parametrize("hangs", [(0, 5), (0.1, 5), (8, 13)])
def test_the_window_comes_back_after_a_time_when_all_calls_timed_out(hangs):
    run = Simulation(Troubled((200, 9, None), hangs, mean_s=0.1), 16, 35, timeout_s=1)

    assert run.rate(30, 35) >= 0.85 * 16 / 0.1


def test_the_rate_that_it_shows_is_the_true_one():
    run = Simulation(Service(mean_s=0.05), 16, 5)

    assert run.controller.recent.rate == pytest.approx(run.rate(3, 5), rel=0.04)


def test_it_never_queues_calls_until_they_time_out():
    assert Simulation(Service(1, 1, 0.05, 8), 128, 200, timeout_s=2).in_doubt == 0


@pytest.mark.parametrize("down_s", [1, 10, 60, 200])
def test_a_restart_costs_the_calls_in_flight_and_twenty_more(down_s):
    run = Simulation(Troubled(DOWN, (5, 5 + down_s)), 16, 15 + 1.7 * down_s)

    assert run.stopped is None
    assert run.in_doubt <= 16 + 20
    assert run.answered_at[-1] > 5 + down_s


@pytest.mark.parametrize("seed", range(6))
def test_waits_among_the_doubts_of_an_outage_do_not_bring_all_threads_back(seed):
    class Failing(Service):
        def call(self, now, record):
            if now < 20:
                return super().call(now, record)
            return (429, 0, 1) if dice.random() < 0.1 else (502, 0.2, None)

    dice = Random(seed)
    run = Simulation(Failing(seed, 0.2, strays=0.02, says_when=True), 32, 1000)

    assert run.stopped
    assert run.in_doubt <= 32 + 20


def test_six_refusals_in_a_row_are_an_outage_for_a_run_with_one_record_left():
    controller = Controller(0, OnlineService(url="http://service/"), is_adaptive=True)
    for second in range(6):
        assert controller.outage.reason is None
        controller.decide(second, 8, lanes=1)
        controller.refused(second, "no connection", was_try=False)

    assert controller.outage.reason == "no connection"


def test_a_try_that_is_answered_during_a_wait_does_not_hide_the_wait():
    controller = Controller(0, OnlineService(url="http://service/", patience_s=60), is_adaptive=False)
    controller.interrupted(0, "HTTP 503", None, was_try=False, in_doubt=False)
    controller.interrupted(0.1, "HTTP 503", None, was_try=True, in_doubt=False)
    epoch = controller.decide(0.2, 8, 8).epoch
    # A slow call from before the outage asks for the wait, while the second try is in flight.
    controller.interrupted(0.3, "HTTP 429", 3600, was_try=False, in_doubt=False)
    controller.observe(0.4, Readings([Calls(epoch, answered=1, seconds=0.2)], sent=1))

    assert controller.decide(100, 8, 8).threads == 0
    assert controller.outage.reason
    assert controller.outage.outlasts_patience
    assert controller.hopeless(100) is None
    assert controller.decide(3601, 8, 8).threads == 1


@pytest.mark.parametrize("steps", [100, 101, 102])
def test_a_ceiling_that_was_low_for_a_moment_does_not_hold_the_window_for_long(steps):
    epochs = [0]
    window = Window(0, 30, next_epoch=lambda: epochs.append(len(epochs)) or epochs[-1])
    for step, ceiling in enumerate([256] * steps + [1] + [256] * 100):
        count = window.size
        window.observe(Calls(epochs[-1], count, 0, count * 0.2, count * log(0.2), count * log(0.2) ** 2))
        window.update(step * 0.2, ceiling, is_used=True)

    assert window.size > 16


def test_a_service_that_does_not_come_back_stops_the_run_at_no_greater_cost():
    run = Simulation(Troubled(DOWN, (5, 10**6)), 16, 1000)

    assert "left in doubt" in run.stopped
    assert run.in_doubt <= 16 + 20


@pytest.mark.parametrize(("errors", "stops"), [(0.01, False), (0.05, True), (0.3, True), (0.7, True)])
def test_more_than_a_fiftieth_in_doubt_stops_the_run(errors, stops):
    run = Simulation(Service(mean_s=0.1, errors=errors), 32, 30 if not stops else 1000)

    assert (run.stopped is not None) == stops
    assert run.in_doubt <= 100 or not stops


def test_a_service_that_keeps_falling_over_stops_the_run():
    assert Simulation(Troubled(DOWN, *((at, at + 1) for at in range(5, 200, 4))), 32, 200).stopped


@given(st.integers(1, 200), st.lists(st.integers(0, 100), min_size=1, max_size=6))
def test_a_limit_is_divided_whole_and_everyone_gets_a_turn(limit, wants):
    turns = [whole_parts(limit, wants, turn) for turn in range(len(wants))]

    assert sum(fair_parts(limit, wants)) == pytest.approx(limit)
    for parts in turns:
        assert sum(parts) <= limit
        assert sum(map(min, parts, wants)) == min(limit, sum(wants))
        assert all(part >= min(want, limit // len(wants)) for part, want in zip(parts, wants, strict=True))
    assert all(any(parts[index] for parts in turns) for index, want in enumerate(wants) if want)


@given(st.integers(1, 100), st.integers(0, 100), st.lists(st.integers(1, 30), min_size=1), st.integers(0, 9))
def test_the_nodes_terms_add_up_to_the_pace_and_keep_to_what_each_was_assigned(at_once, more, assigned, run):
    decision = Decision(at_once=at_once, threads=at_once + more, rate=10)
    terms = terms_of_nodes(decision, dict(enumerate(assigned)), (run, 1)).values()

    assert sum(each.at_once for each in terms) == min(at_once, sum(assigned))
    assert sum(each.threads for each in terms) <= decision.threads
    assert sum(each.rate or 0 for each in terms) == pytest.approx(10)
    assert all(each.at_once <= each.threads <= most for each, most in zip(terms, assigned, strict=True))
