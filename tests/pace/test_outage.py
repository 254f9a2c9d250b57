from centercut_main_service.pace.outage import Outage


def test_pauses_grow_to_five_seconds_and_then_the_threads_double():
    outage, now, pauses = Outage(patience_s=600), 100.0, []
    outage.begin(now, 1, "down")
    for _ in range(12):
        assert outage.threads(now) == 0
        pauses.append(round(outage.paused_until - now, 2))
        now = outage.paused_until
        assert outage.threads(now) == 1
        outage.try_failed(now, "down", in_doubt=False)
    assert pauses == [0.05, 0.08, 0.13, 0.2, 0.33, 0.52, 0.84, 1.34, 2.15, 3.44, 5, 5]

    now, allowed = outage.paused_until, []
    while not outage.is_over:
        allowed.append(outage.threads(now))
        outage.count_answers(now, 1, allowed[-1], wanted_threads=40)
    assert allowed == [1, 8, 16, 32]
    assert outage.threads(now) >= 40


def test_a_failed_try_does_not_shorten_a_wait_that_was_asked_for():
    outage = Outage(patience_s=600)
    outage.begin(100, 1, "busy")
    outage.wait(101, 30)
    outage.try_failed(101, "busy", in_doubt=False)

    assert outage.threads(130) == 0
