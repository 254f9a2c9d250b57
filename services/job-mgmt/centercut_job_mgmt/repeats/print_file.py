"""A file's fingerprints on disk, so that memory does not grow with it: runs, each in order of bucket."""

import os
import struct
from array import array
from collections.abc import Iterable
from itertools import accumulate, compress
from operator import lt
from typing import IO

from centercut_job_mgmt.repeats.outline import Outline
from centercut_shared.ledger.fingerprints import BUCKETS, hash_of

# The check value of a record that has two readings. It agrees with every other.
ANY_CHECK = 0

# A hash and its detail.
_ENTRY = struct.Struct("<QII")
_RUN_ENTRIES = 200_000
_HEAD_BYTES = array("I").itemsize * (BUCKETS + 1)


class PrintWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0
        self._buckets = [bytearray() for _ in range(BUCKETS)]

    def add(self, texts: Iterable[bytes], checks: Iterable[int], seqs: Iterable[int]) -> None:
        buckets, hashes = self._buckets, list(map(hash_of, texts))
        for hashed, entry in zip(hashes, map(_ENTRY.pack, hashes, checks, seqs), strict=True):
            buckets[hashed % BUCKETS] += entry
        self._count += len(hashes)
        if self._count >= _RUN_ENTRIES:
            self.flush()

    def flush(self) -> None:
        self._file.write(array("I", accumulate(map(len, self._buckets), initial=0)))
        self._file.write(b"".join(self._buckets))
        self._file.flush()
        self._buckets, self._count = [bytearray() for _ in range(BUCKETS)], 0


class Prints:
    def __init__(self, file: IO[bytes], outline: Outline | None = None) -> None:
        self.outline = outline
        self._descriptor, self._runs = file.fileno(), list[tuple[int, "array[int]"]]()
        position = 0
        while head := os.pread(self._descriptor, _HEAD_BYTES, position):
            offsets = array("I", head)
            self._runs.append((position + _HEAD_BYTES, offsets))
            position += _HEAD_BYTES + offsets[-1]
        self.count = self.count_in(0, BUCKETS - 1)
        filled = (compress(range(BUCKETS), map(lt, offsets, offsets[1:])) for _, offsets in self._runs)
        self.buckets = sorted(set[int]().union(*filled))

    def count_in(self, first: int, last: int) -> int:
        return sum(offsets[last + 1] - offsets[first] for _, offsets in self._runs) // _ENTRY.size

    def read(self, first: int, last: int | None = None) -> tuple[bytes, bytes]:
        """The hashes and details of a range of buckets. Those of one are as stored, in order of seq."""
        end = (last or first) + 1
        entries = b"".join(
            os.pread(self._descriptor, offsets[end] - offsets[first], start + offsets[first])
            for start, offsets in self._runs
        )
        halves = memoryview(entries).cast("Q")
        return halves[0::2].tobytes(), halves[1::2].tobytes()
