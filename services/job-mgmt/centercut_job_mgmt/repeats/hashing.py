"""Makes the fingerprints of a file of COPY rows, be it an upload or a stored acceptance."""

import os
import struct
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import accumulate, compress, repeat
from operator import lt, neg
from typing import IO, NamedTuple

import msgspec

from centercut_job_mgmt.repeats import spelling
from centercut_shared.ledger.fingerprints import BUCKETS, ENDING_BYTES, check_of, hash_of, usual_id

SHOWN_FAULTS = 20
COLUMNS, SEQ_AT, AMOUNT_AT, BODY_AT = 6, 1, 4, 5
Body = dict[str, msgspec.Raw]

_BLOCK_BYTES = 128 * 1024
_MOST_PARTS = 256
_SAMPLED_ROWS = 64
# So few that a sampled cell's hash does not give its value away.
_CELL_HASHES = 4096


class Order(msgspec.Struct, frozen=True):
    """What to hash of each record: the values of these fields."""

    fields: tuple[str, ...]
    # The name under which each is hashed. With none, the fields together are an id.
    labels: tuple[str, ...] | None = None
    # As 0.2.0 hashed content, when a DTO could still make a record look new.
    minds_types: bool = False


class Sample(msgspec.Struct):
    """The rows with the largest amounts, which a copy has too in any order, with a hash for each cell."""

    labels: list[str]
    rows: dict[int, list[int]]
    # The columns that only count the rows.
    counters: list[str]


class Outline(msgspec.Struct):
    """What a file's ids have in common, by which most earlier files are ruled out without being read.

    Each id is cut into a stem and an ending, and two files can share an id only if they share a stem and an
    ending. Ids that end in a counter have few stems; those that end in a day or a month, few endings.
    These are the parts' check values, or None where there are too many to rule anything out.
    """

    stems: set[int] | None = msgspec.field(default_factory=set)
    endings: set[int] | None = msgspec.field(default_factory=set)

    def add(self, ids: Collection[bytes]) -> None:
        self.stems = _with(self.stems, (each[:-ENDING_BYTES] for each in ids))
        self.endings = _with(self.endings, (each[-ENDING_BYTES:] for each in ids))


def _with(known: set[int] | None, parts: Iterable[bytes]) -> set[int] | None:
    if known is None:
        return None
    known.update(map(check_of, set(parts)))
    return known if len(known) <= _MOST_PARTS else None


class Report(msgspec.Struct):
    """What is learnt of a file while it is hashed: the first two of ids, the last of content."""

    seqs_without_id: list[int] = []
    outline: Outline | None = None
    sample: Sample | None = None


# The check value of a record that has two readings. It agrees with every other.
ANY_CHECK = 0

# A hash and its detail.
_ENTRY = struct.Struct("<QII")
_RUN_ENTRIES = 200_000
_HEAD_BYTES = array("I").itemsize * (BUCKETS + 1)


class PrintWriter:
    """Writes fingerprints to disk in sorted runs, so that memory does not grow with a file."""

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
    """Reads what a `PrintWriter` has written."""

    def __init__(self, file: IO[bytes], report: Report) -> None:
        self.report = report
        self._descriptor, self._runs = file.fileno(), list[tuple[int, "array[int]"]]()
        position = 0
        while head := os.pread(self._descriptor, _HEAD_BYTES, position):
            offsets = array("I", head)
            self._runs.append((position + _HEAD_BYTES, offsets))
            position += _HEAD_BYTES + offsets[-1]
        self.count = sum(offsets[-1] for _, offsets in self._runs) // _ENTRY.size
        filled = (compress(range(BUCKETS), map(lt, offsets, offsets[1:])) for _, offsets in self._runs)
        self.buckets = sorted(set[int]().union(*filled))

    def read(self, bucket: int) -> tuple[bytes, bytes]:
        """Its hashes and their details as they are stored, in order of seq."""
        entries = b"".join(
            os.pread(self._descriptor, offsets[bucket + 1] - offsets[bucket], start + offsets[bucket])
            for start, offsets in self._runs
        )
        halves = memoryview(entries).cast("Q")
        return halves[0::2].tobytes(), halves[1::2].tobytes()


def blocks(rows: int, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """Whole lines, with no line end after the last. It reads by position, so a COPY can go on meanwhile."""
    position, rest = 0, b""
    while chunk := os.pread(rows, size + len(rest), position):
        position += len(chunk)
        block, _, rest = (rest + chunk).rpartition(b"\n")
        if block:
            yield block


def bodies_of(cells: Iterable[bytes]) -> list[Body]:
    return _decode_bodies(b"[%b]" % b",".join(cells).replace(b"\\\\", b"\\"))


_FEW_FIELDS = 64
# Work goes column by column, so wide records need larger blocks, and unlike ones smaller groups.
_FIELDS_A_BLOCK, _MOST_BLOCKS = 128, 8
_MOST_CELLS_A_VALUE = 8
_ORDER_SIGNS = (spelling.MONTH_FIRST + spelling.DAY_FIRST + spelling.EITHER_FIRST).encode()
_decode_bodies = msgspec.json.Decoder(list[Body]).decode


class Column(NamedTuple):
    position: int
    field: str
    label: bytes


def write_prints(order: Order, rows: int, output: IO[bytes]) -> Report:
    writer = PrintWriter(output)
    size = _BLOCK_BYTES * min(_MOST_BLOCKS, 1 + len(order.fields) // _FIELDS_A_BLOCK)
    cells = (block.replace(b"\n", b"\t").split(b"\t") for block in blocks(rows, size))
    report = (_write_ids if order.labels is None else _write_contents)(order, cells, writer)
    writer.flush()
    return report


def _write_ids(order: Order, cells_by_block: Iterable[list[bytes]], writer: PrintWriter) -> Report:
    lacking, outline = list[int](), Outline()
    for cells in cells_by_block:
        bodies = bodies_of(cells[BODY_AT::COLUMNS])
        parts = [_ids(bodies, field) for field in order.fields]
        whole = (b"\0".join(each) if all(each) else b"" for each in zip(*parts, strict=True))
        ids = dict(zip(_seqs(cells), whole if parts[1:] else parts[0], strict=True))
        if b"" in ids.values():
            lacking = (lacking + [seq for seq, text in ids.items() if not text])[:SHOWN_FAULTS]
            ids = {seq: text for seq, text in ids.items() if text}
        writer.add(ids.values(), map(check_of, ids.values()), ids)
        outline.add(ids.values())
    return Report(lacking, outline)


def _write_contents(order: Order, cells_by_block: Iterable[list[bytes]], writer: PrintWriter) -> Report:
    names = sorted(zip(order.labels or (), order.fields, strict=True))
    columns = {
        field: Column(at, field, b"\x1f%b\x1e" % label.encode()) for at, (label, field) in enumerate(names)
    }
    largest = list[tuple[float, int, bytes]]()
    for cells in cells_by_block:
        seqs, texts = _seqs(cells), cells[BODY_AT::COLUMNS]
        for group, present, its_seqs in _dense_groups(bodies_of(texts), columns, seqs):
            writer.add(*_contents(group, present, order), its_seqs)
        amounts = (
            [0.0] * len(seqs) if cells[AMOUNT_AT] == b"\\N" else [*map(float, cells[AMOUNT_AT::COLUMNS])]
        )
        if len(largest) < _SAMPLED_ROWS or max(amounts) > largest[-1][0]:
            largest = nlargest(_SAMPLED_ROWS, [*largest, *zip(amounts, map(neg, seqs), texts, strict=True)])
    return Report(sample=_sample(order, {-seq: text for _, seq, text in largest}))


def _sample(order: Order, texts: dict[int, bytes]) -> Sample:
    bodies = bodies_of(texts.values())
    sample = Sample(list(order.labels or ()), {seq: [] for seq in texts}, [])
    for label, field in zip(sample.labels, order.fields, strict=True):
        values = dict(zip(texts, _spelled(bodies, field, order), strict=False))
        for seq, value in values.items():
            sample.rows[seq].append(hash_of(value.translate(None, _ORDER_SIGNS)) % _CELL_HASHES)
        offsets = {int(n) - seq if n.isdigit() and len(n) < 20 else None for seq, n in values.items()}
        if len(offsets) == 1 and None not in offsets:
            sample.counters.append(label)
    return sample


def _seqs(cells: list[bytes]) -> Sequence[int]:
    """They ascend, and mostly with no gap."""
    seqs = cells[SEQ_AT::COLUMNS]
    span = range(int(seqs[0]), int(seqs[-1]) + 1)
    return span if len(span) == len(seqs) else list(map(int, seqs))


def _ids(bodies: list[Body], field: str) -> Iterator[bytes]:
    for body in bodies:
        text = bytes(body.get(field, b"null"))
        if text.startswith(b'"'):
            yield usual_id(msgspec.json.decode(text)).encode()
        else:
            yield b"" if text[:1] in b"ntf[{" else usual_id(text.decode()).encode()


def _spelled(bodies: list[Body], field: str, order: Order) -> list[bytes]:
    values = spelling.usual_column(map(dict.get, bodies, repeat(field), repeat(b"")))
    return values if order.minds_types else spelling.untyped_column(values)


def _dense_groups(
    bodies: list[Body], columns: dict[str, Column], seqs: Sequence[int]
) -> Iterator[tuple[list[Body], Iterable[Column], Sequence[int]]]:
    """Each with the columns that it has, in order."""
    if len(columns) <= _FEW_FIELDS:
        yield bodies, columns.values(), seqs
        return
    present = columns.keys() & set().union(*bodies)
    if len(bodies) * len(present) <= _MOST_CELLS_A_VALUE * sum(map(len, bodies)):
        yield bodies, sorted(map(columns.__getitem__, present)), seqs
        return
    half = len(bodies) // 2
    yield from _dense_groups(bodies[:half], columns, seqs[:half])
    yield from _dense_groups(bodies[half:], columns, seqs[half:])


def _contents(bodies: list[Body], columns: Iterable[Column], order: Order) -> tuple[list[bytes], list[int]]:
    """Each record's text, and a check value that tells 4 March from 3 April where the record does."""
    count = len(bodies)
    parts = [[b"\n"] * count]
    for _, field, label in columns:
        values = _spelled(bodies, field, order)
        # An empty value is as good as none.
        parts += [[label] * count, values] if all(values) else [[each and label + each for each in values]]
    by_record = [b""] * (count * len(parts))
    for at, part in enumerate(parts):
        by_record[at :: len(parts)] = part
    block = b"".join(by_record)[1:]
    signed, either = block.split(b"\n"), spelling.EITHER_FIRST.encode()
    checks = list(map(check_of, signed))
    if either in block:
        checks = [ANY_CHECK if either in text else check for text, check in zip(signed, checks, strict=True)]
    return block.translate(None, _ORDER_SIGNS).split(b"\n"), checks
