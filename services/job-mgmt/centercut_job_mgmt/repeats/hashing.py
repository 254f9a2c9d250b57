"""Makes the fingerprints of a file of COPY rows, be it an upload or a stored acceptance."""

import os
import struct
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, repeat
from operator import lt
from typing import IO, NamedTuple, Self

import msgspec

from centercut_job_mgmt.parsing.names import Names, fold
from centercut_job_mgmt.repeats import spelling
from centercut_job_mgmt.repeats.rows import BLOCK_BYTES, BODY_AT, COLUMNS, SEQ_AT, blocks, unescaped
from centercut_shared.ledger.fingerprints import (
    BUCKETS,
    ENDING_BYTES,
    basis_of_columns,
    basis_of_ids,
    check_of,
    hash_of,
    usual_id,
)

_MOST_PARTS = 256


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


SHOWN_FAULTS = 20

_FEW_FIELDS = 64
# Work goes column by column, so wide records need larger blocks, and unlike ones smaller groups.
_FIELDS_A_BLOCK, _MOST_BLOCKS = 128, 8
_MOST_CELLS_A_VALUE = 8
_ORDER_SIGNS = (spelling.MONTH_FIRST + spelling.DAY_FIRST + spelling.EITHER_FIRST).encode()
_decode_bodies = msgspec.json.Decoder(list[dict[str, msgspec.Raw]]).decode

Body = dict[str, msgspec.Raw]


class Order(msgspec.Struct):
    fields: list[str]
    of_ids: bool


class Column(NamedTuple):
    position: int
    field: str
    label: bytes


class Report(msgspec.Struct):
    # The first seqs that have no id.
    idless: list[int]
    # Only of ids.
    outline: Outline | None


def write_prints(order: Order, rows: int, output: IO[bytes]) -> Report:
    writer, idless, outline = PrintWriter(output), list[int](), Outline()
    names = sorted((fold(field), field) for field in order.fields)
    columns = {
        field: Column(at, field, b"\x1f%b\x1e" % name.encode()) for at, (name, field) in enumerate(names)
    }
    for block in blocks(rows, BLOCK_BYTES * min(_MOST_BLOCKS, 1 + len(names) // _FIELDS_A_BLOCK)):
        cells = block.replace(b"\n", b"\t").split(b"\t")
        seqs = _seqs(cells[SEQ_AT::COLUMNS])
        bodies = _decode_bodies(b"[%b]" % unescaped(b",".join(cells[BODY_AT::COLUMNS])))
        if order.of_ids:
            ids = dict(zip(seqs, _ids(bodies, order.fields[0]), strict=True))
            if b"" in ids.values():
                idless = (idless + [seq for seq, text in ids.items() if not text])[:SHOWN_FAULTS]
                ids = {seq: text for seq, text in ids.items() if text}
            writer.add(ids.values(), map(check_of, ids.values()), ids)
            outline.add(ids.values())
        else:
            for group, present, its_seqs in _dense_groups(bodies, columns, seqs):
                writer.add(*_contents(group, present), its_seqs)
    writer.flush()
    return Report(idless, outline if order.of_ids else None)


def _seqs(cells: list[bytes]) -> Sequence[int]:
    """They ascend, and mostly with no gap."""
    span = range(int(cells[0]), int(cells[-1]) + 1)
    return span if len(span) == len(cells) else list(map(int, cells))


def _ids(bodies: list[Body], field: str) -> Iterator[bytes]:
    for body in bodies:
        text = bytes(body.get(field, b"null"))
        if text.startswith(b'"'):
            yield usual_id(msgspec.json.decode(text)).encode()
        else:
            yield b"" if text[:1] in b"ntf[{" else usual_id(text.decode()).encode()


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


def _contents(bodies: list[Body], columns: Iterable[Column]) -> tuple[list[bytes], list[int]]:
    """Each record's text, and a check value that tells 4 March from 3 April where the record does."""
    count = len(bodies)
    parts = [[b"\n"] * count]
    for _, field, label in columns:
        values = spelling.usual_column(map(dict.get, bodies, repeat(field), repeat(b"")))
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


@dataclass(frozen=True)
class Basis:
    """What is hashed of a record, so that it can be compared with those of another file."""

    key: int
    id_field: str | None = None
    # Folded.
    columns: frozenset[str] = frozenset()

    @classmethod
    def of(cls, job_id: str, id_field: str | None, columns: Sequence[str], other: Sequence[str] = ()) -> Self:
        """For a file with `columns`. That it has more than the `other` does not make its records new ones."""
        if id_field:
            return cls(basis_of_ids(job_id, id_field), id_field)
        own, others = frozenset(map(fold, columns)), frozenset(map(fold, other))
        compared = others if others and others <= own else own
        return cls(basis_of_columns(job_id, compared), columns=compared)

    def order(self, columns: Sequence[str]) -> Order:
        """For a file that spells its columns thus."""
        if self.id_field:
            spelled = dict(zip(Names([self.id_field]).respell(columns), columns, strict=True))
            return Order([spelled.get(self.id_field, self.id_field)], of_ids=True)
        return Order(sorted(name for name in columns if fold(name) in self.columns), of_ids=False)
