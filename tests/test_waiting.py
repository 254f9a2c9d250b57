"""The harness itself: a wait fails on a standstill, and not on slowness."""

import itertools

import httpx
import pytest

from tests.harness.waiting import until


def test_a_wait_outlasts_its_timeout_while_new_records_arrive(receiver):
    numbers = itertools.count(1)

    def ten_are_applied():
        httpx.post(receiver.url, json={"n": next(numbers)}, trust_env=False)
        return len(receiver.applied) == 10

    until(ten_are_applied, timeout=0.05, every=0.02)


def test_the_same_record_again_and_again_is_a_standstill(receiver):
    def fifty_are_applied():
        httpx.post(receiver.url, json={"n": 1}, trust_env=False)
        return len(receiver.applied) == 50

    with pytest.raises(AssertionError, match="no progress"):
        until(fifty_are_applied, timeout=0.05, every=0.02)
