"""How many records a thread gets at once. Each chunk costs about as much as ten records, so few and long
ones are cheap; but all threads should finish together, and the driver should hear from them often.
"""

from math import ceil

# Shorter chunks at the end of a run would cost more in calls than they save in waiting.
_SHORTEST_S = 0.1
_PARTS_AT_ONCE, _MOST_RECORDS_AT_ONCE = 128, 100_000
_LEAST_LIMIT = 100
_QUICK_S, _SLOW_S = 1, 4
# From this many records on, a lane of keys is worth a chunk of its own.
_SHORT_LANE = 16
_SHORT_JOINED, _LONGEST_JOINED = 8, 64
# A chunk of batches has about so many records, but a few calls at least.
_RECORDS_IN_BATCHES, _LEAST_BATCHES = 2500, 4


class ChunkLimit:
    """Grows while chunks come back quickly, up to the job's `records_per_call`."""

    def __init__(self, batch_size: int = 1) -> None:
        self._batch_size = batch_size
        self._records = _LEAST_LIMIT
        # The fewest records that are worth a chunk.
        self.least = 1

    def within(self, records_per_call: int) -> int:
        """Where the service takes batches, `records_per_call` counts those."""
        if (size := self._batch_size) > 1:
            return size * min(records_per_call, max(_LEAST_BATCHES, _RECORDS_IN_BATCHES // size))
        self._records = max(_LEAST_LIMIT, min(self._records, records_per_call))
        return min(self._records, records_per_call)

    def observe(self, records: int, seconds: float) -> None:
        if records and seconds:
            self.least = ceil(_SHORTEST_S * records / seconds)
        if seconds > _SLOW_S:
            self._records = _LEAST_LIMIT
        elif seconds < _QUICK_S:
            self._records = max(self._records, 2 * records)


def in_whole_batches(records: int, batch_size: int) -> int:
    return ceil(records / batch_size) * batch_size


def parts(records: int, ahead: int, threads: int, least: int, most: int, batch_size: int = 1) -> list[int]:
    """What to cut from the front of a lane of `records`; none if a thread may have it whole.

    Each part is a thread's share of what is then `ahead`. So whenever they begin, all threads end together.
    """
    sizes, cut = list[int](), 0
    # Near the end, the calls' times may be known better by the next round of threads.
    count = max(threads, min(_PARTS_AT_ONCE, ahead // most // 2))
    while len(sizes) < count and cut < min(ahead, _MOST_RECORDS_AT_ONCE):
        size = min(most, in_whole_batches(max(least, ceil((ahead - cut) / threads)), batch_size))
        if cut + size >= records:
            break
        sizes.append(size)
        cut += size
    return sizes


def joins(lengths: dict[int, int], threads: int) -> dict[int, int]:
    """For each short lane that need not have a thread to itself, the lane that takes its records."""
    short = sorted((lane for lane in lengths if lengths[lane] < _SHORT_LANE), key=lambda n: (-lengths[n], n))
    ahead = sum(map(lengths.__getitem__, short))
    joined: dict[int, int] = {}
    hosts = host = size = room = 0
    for lane in short:
        if lengths[lane] > room:
            if hosts % threads == 0:
                size = _joined_size(max(1, ahead // threads))
            hosts, host, room = hosts + 1, lane, size
        else:
            joined[lane] = host
        room -= lengths[lane]
        ahead -= lengths[lane]
    return joined


def joins_for_batches(key_counts: dict[int, int], size: int) -> dict[int, int]:
    """Like `joins`. A call holds one record of a key, so a lane needs `size` keys to fill its calls."""
    groups: list[list[int]] = []
    keys = size
    # Joining rewrites the lane's records, which is not worth it for one that nearly fills its calls.
    for lane in sorted(lane for lane, count in key_counts.items() if count < 0.9 * size):
        if keys >= size:
            groups.append([])
            keys = 0
        groups[-1].append(lane)
        keys += key_counts[lane]
    return {lane: group[0] for group in groups for lane in group[1:]}


def _joined_size(share: int) -> int:
    """They shrink towards the end, so that all threads finish together."""
    return share if share <= _SHORT_JOINED else min(_LONGEST_JOINED, ceil(share * 0.75))
