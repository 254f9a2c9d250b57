"""Short lanes are joined, and chunks grow, only where no thread is left idle by it."""

import heapq
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from centercut_main_service.driver import sizes
from tests.ledger.test_lanes import seqs_by_lane


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(1, 20), max_size=300), st.integers(1, 70))
def test_no_joined_lane_is_longer_than_a_threads_part(counts, threads):
    lengths = dict(enumerate(counts))
    hosts = sizes.joins(lengths, threads)

    after = Counter()
    for lane, length in lengths.items():
        after[hosts.get(lane, lane)] += length
    assert not set(hosts) & set(hosts.values())
    assert all(after[host] <= sum(counts) / threads for host in hosts.values())


def test_a_thousand_keys_of_one_record_need_few_chunks():
    assert 1000 - len(sizes.joins(dict.fromkeys(range(1000), 1), threads=8)) < 40


async def test_a_joined_lane_has_its_keys_records_in_file_order(stage):
    await stage.start("ABCABDA", hosts={ord("B"): ord("A"), ord("D"): ord("A")})

    found = await seqs_by_lane(stage, await stage.node(), await stage.queue(stage.driver))
    assert found == [[1, 2, 4, 5, 6, 7], [3]]


def test_chunks_grow_only_while_they_come_back_quickly():
    limit = sizes.ChunkLimit()
    seen = []
    for seconds in (2, 0.1, 0.1, 0.1, 0.1, 9):
        limit.observe(limit.within(1000), seconds)
        seen.append(limit.within(1000))

    assert seen == [100, 200, 400, 800, 1000, 100]
    assert limit.within(7) == 7


@pytest.mark.parametrize(("records", "threads"), [(1000, 64), (16_000, 64), (64_000, 64), (9999, 7)])
def test_threads_end_together_wherever_they_were_in_their_chunks(records, threads):
    dice = random.Random(1)
    free_at = sorted(dice.uniform(0, min(100, records / threads) / 2) for _ in range(threads))
    while records:
        for size in sizes.parts(records, records, threads, 1, 100) or [records]:
            heapq.heapreplace(free_at, free_at[0] + size)
            records -= size

    assert max(free_at) - min(free_at) <= 2


def test_only_a_quick_service_gets_no_chunks_of_single_records():
    limit = sizes.ChunkLimit()
    limit.observe(100, 0.25)
    assert min(sizes.parts(1000, 1000, 64, limit.least, 100)) == 40
    limit.observe(10, 50)
    assert min(sizes.parts(100, 100, 64, limit.least, 100)) == 1
